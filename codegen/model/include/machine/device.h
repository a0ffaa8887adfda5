// What the host has allocated on the device. Host code includes this without knowing the chip.
#pragma once

#include <cstdint>
#include <list>
#include <vector>

namespace model {

struct DeviceAllocation {
    std::vector<uint8_t> bytes;
    bool written = false;  // by the host or by an earlier kernel
};

struct Device {
    std::list<DeviceAllocation> allocations;
    bool selected = false;
    bool busy = false;  // a launch has not been waited for
};

inline Device device;

}  // namespace model
