// What the host has allocated on the device. Host code includes this without knowing the chip.
#pragma once

#include <cstdint>
#include <cstdlib>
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
[[gnu::visibility("default")]] inline thread_local int lastError = 0;

// Only success has CANN's value.
enum AclStatus { ACL_NO_DEVICE = 1, ACL_BAD_ARGUMENT, ACL_KERNEL_STILL_RUNNING, ACL_WRONG_CHIP };

// A call that fails also leaves its code for aclrtGetLastError.
inline int Failed(int error) { return lastError = error; }

// A number in the environment, with which a user can try a program on a device that is wrong. 0 is the same as none.
inline int Setting(const char* name, int otherwise)
{
    const char* text = std::getenv(name);
    return text != nullptr && std::atoi(text) != 0 ? std::atoi(text) : otherwise;
}

// Unless the user says otherwise, the device is whichever chip the caller was compiled for.
inline int ArchOfDevice(int compiledFor) { return Setting("CPU_MODEL_ARCH", compiledFor); }

inline int LaunchError(int compiledFor)
{
    return ArchOfDevice(compiledFor) != compiledFor ? ACL_WRONG_CHIP : Setting("CPU_MODEL_LAUNCH_ERROR", 0);
}

}  // namespace model
