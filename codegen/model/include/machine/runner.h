// Lets another process describe a launch on standard input, and read what the cores did as JSON.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "launch.h"

namespace model {

struct Job {
    // ubSize cores otherReading onlyCore entry count, then for each buffer: name role bytes.
    // A buffer is the file of its name in the working directory or, if there is none, zeros.
    bool Read()
    {
        long long ubSize;
        int otherReading, count;
        if (std::scanf("%lld %d %d %d %d %d", &ubSize, &platform.cores, &otherReading, &platform.onlyCore, &entry,
                       &count) != 6) {
            return false;
        }
        platform.ubSize = ubSize;
        platform.otherReading = otherReading;
        files.resize(count);
        for (File& file : files) {
            if (std::scanf("%15s %d %lld", file.name, &file.role, &file.bytes) != 3) {
                return false;
            }
        }
        return true;
    }

    void Map()
    {
        globalBuffers.clear();
        pointers.clear();
        for (const File& file : files) {
            const int descriptor = open(file.name, O_RDWR);
            void* data = descriptor < 0
                             ? MapZeros<uint8_t>(file.bytes)
                             : mmap(nullptr, file.bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
            pointers.push_back(
                globalBuffers.emplace_back(file.name, data, file.bytes, GlobalBuffer::Role(file.role)).data);
        }
    }

    void AddWorkspace(int64_t bytes)
    {
        pointers.push_back(
            bytes == 0
                ? nullptr
                : globalBuffers.emplace_back("the workspace", MapZeros<uint8_t>(bytes), bytes, GlobalBuffer::WORKSPACE)
                      .data);
    }

    void Report(const std::vector<Counts>& cores) const
    {
        const auto most = [&](int64_t Counts::* count) {
            long long largest = 0;
            for (const Counts& counts : cores) {
                largest = std::max<long long>(largest, counts.*count);
            }
            return largest;
        };
        std::printf(
            ", \"counts\": {\"bytes_read\": %lld, \"written_end\": %lld, \"bytes\": %lld, \"vector_cycles\": %lld, "
            "\"copies\": %lld, \"barriers\": %lld, \"ub_bytes\": %lld, \"buffers\": [",
            (long long)globalBuffers.front().bytesRead, (long long)std::next(globalBuffers.begin())->writtenEnd,
            most(&Counts::bytes), most(&Counts::vectorCycles), most(&Counts::copies), most(&Counts::barriers),
            most(&Counts::ubBytes));
        const char* separator = "";
        for (const Counts::Allocation& allocation : cores[std::max(platform.onlyCore, 0)].allocations) {
            const std::string path = allocation.at.file;
            std::printf("%s[\"%s\", %d, %lld]", separator, path.substr(path.rfind('/') + 1).c_str(), allocation.at.line,
                        (long long)allocation.bytes);
            separator = ", ";
        }
        std::printf("]}");
    }

    struct File {
        char name[16];
        int role;
        long long bytes;
    };

    int entry = -1;  // which kernel to launch; none if negative
    std::vector<File> files;
    std::vector<uint8_t*> pointers;
};

}  // namespace model
