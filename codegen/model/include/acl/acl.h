// The everyday calls of the ACL runtime. There is one device, and all streams are one.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "../machine/device.h"

#define ACL_ON_CPU_MODEL  // so a host program can tell that timing it would mean nothing

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0;

enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
};

namespace model {

inline aclError Acl(bool valid = true)
{
    return !device.selected ? Failed(ACL_NO_DEVICE) : valid ? ACL_SUCCESS : Failed(ACL_BAD_ARGUMENT);
}

inline auto FindAllocation(const void* pointer, size_t size)
{
    return std::find_if(device.allocations.begin(), device.allocations.end(), [&](const DeviceAllocation& allocation) {
        return size <= allocation.bytes.size() &&
               uintptr_t(pointer) - uintptr_t(allocation.bytes.data()) <= allocation.bytes.size() - size;
    });
}

inline bool IsOnDevice(const void* pointer, size_t size)
{
    return FindAllocation(pointer, size) != device.allocations.end();
}

// A call that is not in a stream must not run beside a kernel.
inline aclError Memcpy(void* dst, size_t capacity, const void* src, size_t size, aclrtMemcpyKind kind, bool inStream)
{
    const bool toDevice = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    const bool fromDevice = kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    if (size > capacity || toDevice != IsOnDevice(dst, size) || fromDevice != IsOnDevice(src, size)) {
        return Failed(ACL_BAD_ARGUMENT);
    }
    if (device.busy && !inStream && (toDevice || fromDevice)) {
        return Failed(ACL_KERNEL_STILL_RUNNING);
    }
    if (toDevice) {
        FindAllocation(dst, size)->written = true;
    }
    if (inStream && kind == ACL_MEMCPY_DEVICE_TO_HOST) {
        const uint8_t* bytes = static_cast<const uint8_t*>(src);
        device.downloads.push_back({dst, {bytes, bytes + size}});
    } else {
        std::memmove(dst, src, size);
    }
    device.busy |= inStream;
    return Acl();
}

inline aclError Fill(void* pointer, size_t capacity, int32_t value, size_t size, bool inStream)
{
    if (size > capacity) {
        return Failed(ACL_BAD_ARGUMENT);
    }
    const std::vector<uint8_t> bytes(size, value);
    const aclrtMemcpyKind kind = IsOnDevice(pointer, 1) ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_HOST_TO_HOST;
    return Memcpy(pointer, capacity, bytes.data(), size, kind, inStream);
}

}  // namespace model

// The vendor's samples select a device with and without these.
inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }

inline aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return model::lastError; }
inline aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(model::lastError, ACL_SUCCESS); }

inline aclError aclrtSetDevice(int32_t id)
{
    model::device.selected |= id == 0;
    return id == 0 ? ACL_SUCCESS : model::Failed(model::ACL_BAD_ARGUMENT);
}

inline aclError aclrtGetDevice(int32_t* id)
{
    *id = 0;
    return model::Acl();
}

inline aclError aclrtGetDeviceCount(uint32_t* count)
{
    *count = 1;
    return ACL_SUCCESS;
}

inline aclError aclrtResetDevice(int32_t id)
{
    const aclError status = model::Acl(id == 0);
    model::device.selected &= id != 0;
    return status;
}

inline aclError aclrtCreateStream(aclrtStream* stream)
{
    *stream = &model::device;
    return model::Acl();
}

inline aclError aclrtSynchronizeDevice()
{
    for (const model::Download& download : model::device.downloads) {
        std::memcpy(download.to, download.bytes.data(), download.bytes.size());
    }
    model::device.downloads.clear();
    model::device.busy = false;
    return model::Acl();
}

inline aclError aclrtSynchronizeStream(aclrtStream) { return aclrtSynchronizeDevice(); }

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

inline aclError aclrtMallocHost(void** pointer, size_t size)
{
    if (model::Acl(size != 0) == ACL_SUCCESS) {
        *pointer = model::device.hostAllocations.emplace_back(size, 0xFF).data();
    }
    return model::Acl(size != 0);
}

inline aclError aclrtFreeHost(void* pointer)
{
    auto& all = model::device.hostAllocations;
    const size_t before = all.size();
    if (!model::device.downloads.empty()) {
        return model::Failed(model::ACL_KERNEL_STILL_RUNNING);
    }
    all.remove_if([&](const std::vector<uint8_t>& bytes) { return bytes.data() == pointer; });
    return model::Acl(all.size() < before);
}

inline aclError aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t size, aclrtMemcpyKind kind)
{
    return model::Memcpy(dst, capacity, src, size, kind, false);
}

// What it copies to the host arrives only when the stream is waited for.
inline aclError aclrtMemcpyAsync(void* dst, size_t capacity, const void* src, size_t size, aclrtMemcpyKind kind,
                                 aclrtStream)
{
    return model::Memcpy(dst, capacity, src, size, kind, true);
}

inline aclError aclrtMemset(void* pointer, size_t capacity, int32_t value, size_t size)
{
    return model::Fill(pointer, capacity, value, size, false);
}

inline aclError aclrtMemsetAsync(void* pointer, size_t capacity, int32_t value, size_t size, aclrtStream)
{
    return model::Fill(pointer, capacity, value, size, true);
}
