// Lets another process describe launches on standard input, one on each line.
#pragma once

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include "report.h"

namespace model {

class Job {
public:
    // A line is pairs of a name and a whole number.
    bool Read()
    {
        std::string line, name;
        if (!std::getline(std::cin, line)) {
            return false;
        }
        values.clear();
        for (std::istringstream words(line); words >> name;) {
            words >> values[name];
        }
        platform.ubSize = values.at("ub_size");
        platform.cores = values.at("cores");
        platform.otherReading = values.at("other_reading");
        platform.onlyCore = values.at("only_core");
        globalBuffers.clear();

        // SIGPROF ends a job that takes too long. It counts CPU time, so a busy machine does not look like a hang.
        const itimerval limit{{}, {values.at("seconds"), 0}};
        setitimer(ITIMER_PROF, &limit, nullptr);
        return true;
    }

    int64_t operator[](const std::string& name) const { return values.at(name); }

    // An operand is the file of its name in the working directory or, if there is none, zeros.
    static uint8_t* Operand(const char* name, GlobalBuffer::Role role, int64_t bytes)
    {
        CheckSize(name, bytes);
        const int file = open(name, O_RDWR);
        if (file >= 0 && ftruncate(file, bytes) != 0) {
            std::perror(name);
            std::_Exit(1);
        }
        void* data =
            file < 0 ? MapZeros<uint8_t>(bytes) : mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (data == MAP_FAILED) {
            std::perror(name);
            std::_Exit(1);
        }
        return globalBuffers.emplace_back(name, data, bytes, role).data;
    }

    static uint8_t* Workspace(int64_t bytes)
    {
        return bytes == 0 ? nullptr : Operand("the workspace", GlobalBuffer::WORKSPACE, bytes);
    }

private:
    // An absurd size is the tiling's fault, and must not look like a machine that is short of memory.
    static void CheckSize(const char* name, int64_t bytes)
    {
        if (bytes < 0 || bytes > int64_t(1) << 52) {
            Fault(NOWHERE, "tiling", "%s would have %lld bytes", name, (long long)bytes);
        }
    }

    std::map<std::string, int64_t> values;
};

}  // namespace model
