// What the cores did, as a member of the JSON object that the runner prints for a job.
#pragma once

#include <string>

#include "launch.h"

namespace model {

inline void Report(const std::vector<Counts>& cores)
{
    const auto most = [&](int64_t Counts::* count) {
        long long largest = 0;
        for (const Counts& counts : cores) {
            largest = std::max<long long>(largest, counts.*count);
        }
        return largest;
    };
    std::printf(
        ", \"counts\": {\"bytes_read\": %lld, \"bytes\": %lld, \"vector_cycles\": %lld, "
        "\"copies\": %lld, \"barriers\": %lld, \"ub_bytes\": %lld, \"buffers\": [",
        (long long)globalBuffers.front().bytesRead, most(&Counts::bytes), most(&Counts::vectorCycles),
        most(&Counts::copies), most(&Counts::barriers), most(&Counts::ubBytes));
    const char* separator = "";
    for (const Counts::Allocation& allocation : cores[std::max(platform.onlyCore, 0)].allocations) {
        const std::string path = allocation.at.file;
        std::printf("%s[\"%s\", %d, %lld]", separator, path.substr(path.rfind('/') + 1).c_str(), allocation.at.line,
                    (long long)allocation.bytes);
        separator = ", ";
    }
    std::printf("]}");
}

}  // namespace model
