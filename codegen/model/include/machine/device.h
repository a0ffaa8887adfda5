// What the host has allocated on the device. Host code includes this without knowing the chip.
#pragma once

#include <cstdint>
#include <list>
#include <vector>

namespace model {

struct [[gnu::visibility("default")]] DeviceAllocation {
    std::vector<uint8_t> bytes;
    bool written = false;  // by the host or by an earlier kernel
};

struct [[gnu::visibility("default")]] Download {
    void* to;
    std::vector<uint8_t> bytes;
};

struct [[gnu::visibility("default")]] Device {
    std::list<DeviceAllocation> allocations;
    std::list<std::vector<uint8_t>> hostAllocations;
    std::vector<Download> downloads;  // copies to the host that have not been waited for
    bool selected = false;
    bool busy = false;  // a launch has not been waited for
    struct {
        void* stream;
        int64_t cores;
    } lastLaunch{};
};

// All libraries in a process share it, also those that hide the rest of their copy of the model.
[[gnu::visibility("default")]] inline Device device;

}  // namespace model
