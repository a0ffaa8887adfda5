// The few ACL runtime calls that a launcher and a demo need.
#pragma once

#include <algorithm>
#include <cstring>

#include "../machine/device.h"

#define ACL_ON_CPU_MODEL  // so a host program can tell that timing it would mean nothing

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0;

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };

namespace model {

// Only success has CANN's value.
enum AclStatus { ACL_NO_DEVICE = 1, ACL_BAD_ARGUMENT, ACL_KERNEL_STILL_RUNNING };

inline aclError Acl(bool valid = true)
{
    return !device.selected ? ACL_NO_DEVICE : valid ? ACL_SUCCESS : ACL_BAD_ARGUMENT;
}

inline auto FindAllocation(const void* pointer, size_t size)
{
    return std::find_if(device.allocations.begin(), device.allocations.end(), [&](const DeviceAllocation& allocation) {
        return size <= allocation.bytes.size() &&
               uintptr_t(pointer) - uintptr_t(allocation.bytes.data()) <= allocation.bytes.size() - size;
    });
}

}  // namespace model

// The vendor's samples select a device with and without these.
inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }

inline aclError aclrtSetDevice(int32_t id)
{
    model::device.selected = true;
    return model::Acl(id == 0);
}

inline aclError aclrtResetDevice(int32_t id)
{
    const aclError status = model::Acl(id == 0);
    model::device.selected = false;
    return status;
}

inline aclError aclrtCreateStream(aclrtStream* stream)
{
    *stream = &model::device;
    return model::Acl();
}

inline aclError aclrtSynchronizeStream(aclrtStream)
{
    model::device.busy = false;
    return model::Acl();
}

inline aclError aclrtDestroyStream(aclrtStream stream) { return model::Acl(stream != nullptr); }

inline aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy)
{
    if (model::Acl(size != 0) == ACL_SUCCESS) {
        model::device.allocations.push_back({std::vector<uint8_t>(size, 0xFF)});
        *pointer = model::device.allocations.back().bytes.data();
    }
    return model::Acl(size != 0);
}

inline aclError aclrtFree(void* pointer)
{
    const auto allocation = model::FindAllocation(pointer, 1);
    const bool known = allocation != model::device.allocations.end() && allocation->bytes.data() == pointer;
    if (known) {
        model::device.allocations.erase(allocation);
    }
    return model::Acl(known);
}

inline aclError aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t size, aclrtMemcpyKind kind)
{
    const auto allocation = model::FindAllocation(kind == ACL_MEMCPY_HOST_TO_DEVICE ? dst : src, size);
    if (allocation == model::device.allocations.end() || size > capacity) {
        return model::ACL_BAD_ARGUMENT;
    }
    if (model::device.busy) {
        return model::ACL_KERNEL_STILL_RUNNING;
    }
    allocation->written |= kind == ACL_MEMCPY_HOST_TO_DEVICE;
    std::memcpy(dst, src, size);
    return model::Acl();
}
