// The few ACL runtime calls that a launcher and a demo need. Kernels run at once, so streams have nothing to do.
#pragma once

#include <cstring>

#include "../machine/global_memory.h"

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;
constexpr aclError ACL_ERROR_UNINITIALIZE = 100001;

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE = 1, ACL_MEMCPY_DEVICE_TO_HOST };

namespace model {

inline bool aclReady = false, deviceSet = false;

inline aclError AclStatus(bool valid = true) { return !deviceSet ? ACL_ERROR_UNINITIALIZE : valid ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM; }

}  // namespace model

inline aclError aclInit(const char*)
{
    model::aclReady = true;
    return ACL_SUCCESS;
}

inline aclError aclFinalize()
{
    model::aclReady = false;
    return ACL_SUCCESS;
}

inline aclError aclrtSetDevice(int32_t device)
{
    model::deviceSet = model::aclReady;
    return model::AclStatus(device == 0);
}

inline aclError aclrtResetDevice(int32_t device)
{
    const aclError status = model::AclStatus(device == 0);
    model::deviceSet = false;
    return status;
}

inline aclError aclrtCreateStream(aclrtStream* stream)
{
    *stream = &model::deviceSet;
    return model::AclStatus();
}

inline aclError aclrtSynchronizeStream(aclrtStream) { return model::AclStatus(); }
inline aclError aclrtDestroyStream(aclrtStream stream) { return model::AclStatus(stream != nullptr); }

// Device memory holds nothing until the host or a kernel writes it.
inline aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy)
{
    if (model::AclStatus(size != 0) == ACL_SUCCESS) {
        *pointer = std::memset(model::MapZeros<uint8_t>(size), 0xFF, size);
        model::globalBuffers.emplace_back("a device buffer", *pointer, size, model::GlobalBuffer::WORKSPACE);
    }
    return model::AclStatus(size != 0);
}

inline aclError aclrtFree(void* pointer)
{
    const model::GlobalBuffer* buffer = model::FindGlobal(pointer);
    if (buffer == nullptr || buffer->data != pointer) {
        return ACL_ERROR_INVALID_PARAM;
    }
    munmap(pointer, buffer->size + 1);
    model::globalBuffers.remove_if([buffer](const model::GlobalBuffer& other) { return &other == buffer; });
    return model::AclStatus();
}

inline aclError aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t size, aclrtMemcpyKind kind)
{
    const auto* onDevice = static_cast<const uint8_t*>(kind == ACL_MEMCPY_HOST_TO_DEVICE ? dst : src);
    model::GlobalBuffer* buffer = model::FindGlobal(onDevice);
    if (buffer == nullptr || size > capacity || onDevice + size > buffer->data + buffer->size) {
        return ACL_ERROR_INVALID_PARAM;
    }
    if (kind == ACL_MEMCPY_HOST_TO_DEVICE) {
        buffer->role = model::GlobalBuffer::IN_PLACE;
    }
    std::memcpy(dst, src, size);
    return model::AclStatus();
}
