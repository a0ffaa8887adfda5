// The log of an operator's host functions.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>

namespace model {

inline std::string errorLog;

[[gnu::format(printf, 1, 2)]] inline void LogError(const char* format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    errorLog += line;
}

}  // namespace model

#define ASC_CPU_LOG_ERROR(format, ...) model::LogError("" format, ##__VA_ARGS__)
