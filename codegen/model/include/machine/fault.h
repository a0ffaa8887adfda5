// How the model reports a broken rule.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "numbers.h"

namespace model {

constexpr bool IS_950 = __NPU_ARCH__ == 3510;
constexpr int64_t BLOCK = 32;
constexpr int64_t VECTOR = 256;
constexpr int FAULT_STATUS = 3;

// As a defaulted last parameter, this is the caller's place in the kernel.
struct Where {
    explicit Where(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
    const char* file;
    int line;
};
#define MODEL_AT model::Where at = model::Where()

inline int runningCore = -1;
inline const Where NOWHERE(nullptr, 0);

[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] inline void Fault(Where at, const char* rule, const char* format,
                                                                     ...)
{
    std::fprintf(stderr, "[%s]", rule);
    if (runningCore >= 0) {
        std::fprintf(stderr, " core %d", runningCore);
    }
    if (at.file != nullptr) {
        std::fprintf(stderr, " at %s:%d", at.file, at.line);
    }
    std::fputs(": ", stderr);
    va_list arguments;
    va_start(arguments, format);
    std::vfprintf(stderr, format, arguments);
    va_end(arguments);
    std::fputs("\n", stderr);
    std::fflush(nullptr);
    std::_Exit(FAULT_STATUS);
}

inline void CheckRange(Where at, const char* field, long long value, long long least, long long most)
{
    if (value < least || value > most) {
        Fault(at, "field-range", "%s is %lld; the chip takes %lld to %lld", field, value, least, most);
    }
}

// A byte that holds no meaningful value carries a non-zero poison, which spreads to whatever is computed from it.
// That is no fault until it reaches global memory, an index or a scalar: tail lanes may compute on anything.
using Poison = uint8_t;

class PoisonOrigins {
public:
    // A poison that says `what` happened at `at`. Past 255 origins, the last one is shared.
    Poison From(const char* rule, const char* what, Where at)
    {
        Poison& latest = latestOfLine[at.line & 255];
        for (int i = 0; i <= count; ++i) {
            const Origin& origin = origins[i == 0 ? latest : i];
            if (origin.what == what && origin.line == at.line && origin.file == at.file) {
                return latest = &origin - origins;
            }
        }
        count += count < 255;
        origins[count] = {rule, what, at.file, at.line};
        return count;
    }

    [[noreturn]] void Report(Poison poison, const char* use, Where at) const
    {
        const Origin& origin = origins[poison];
        Fault(at, origin.rule, "%s comes from %s (%s:%d)", use, origin.what, origin.file, origin.line);
    }

private:
    struct Origin {
        const char* rule;
        const char* what;
        const char* file;
        int line;
    };
    Origin origins[256] = {};
    Poison latestOfLine[256] = {};  // where a search looks first
    int count = 0;
};

inline PoisonOrigins poisons;

inline Poison Worst(const Poison* poison, int64_t bytes)
{
    Poison worst = 0;
    int64_t i = 0;
    while (i + 8 <= bytes && Read<uint64_t>(poison + i) == 0) {
        i += 8;
    }
    for (; i < bytes; ++i) {
        worst = poison[i] > worst ? poison[i] : worst;
    }
    return worst;
}

inline void RequireClean(const Poison* poison, int64_t bytes, const char* use, Where at)
{
    if (const Poison worst = Worst(poison, bytes)) {
        poisons.Report(worst, use, at);
    }
}

}  // namespace model
