// The stand-in's memory: that of its devices, and pinned memory on the host.
#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/Storage.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>

#include "streams.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"

namespace stand_in {

// A private format is not laid out as on a chip. Its bits are inverted, so that a kernel that ignores it is wrong too.
struct Allocation {
    uint8_t* memory = nullptr;
    size_t bytes = 0;
    int64_t format = ACL_FORMAT_ND;

    void ToggleFormat() const
    {
        for (size_t index = 0; format != ACL_FORMAT_ND && index < bytes; ++index) {
            memory[index] = ~memory[index];
        }
    }
};

// Allocations are found by address, because PyTorch also makes tensors around memory that they do not own.
class Allocations {
public:
    Allocation Find(const void* memory)
    {
        const std::lock_guard lock(mutex);
        const auto found = live.find(memory);
        return found == live.end() ? Allocation() : found->second;
    }

    void Add(void* memory, size_t size)
    {
        const std::lock_guard lock(mutex);
        live[memory] = {static_cast<uint8_t*>(memory), size};
        peakBytes = std::max<size_t>(peakBytes, bytes += size);
    }

    size_t Remove(const void* memory)
    {
        const std::lock_guard lock(mutex);
        const size_t size = live.extract(memory).mapped().bytes;
        bytes -= size;
        return size;
    }

    void SetFormat(const void* memory, int64_t format)
    {
        const std::lock_guard lock(mutex);
        live[memory].format = format;
    }

    std::atomic<size_t> bytes = 0, peakBytes = 0;

private:
    std::mutex mutex;
    std::map<const void*, Allocation> live;
};

// These are never destroyed, since a tensor may be freed while the process ends.
inline Allocations& onDevice = *new Allocations;
inline Allocations& pinned = *new Allocations;

struct Allocator final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override
    {
        void* memory = TaskQueue::Get().Allocate(bytes);
        onDevice.Add(memory, bytes);
        return {memory, memory, Free, {NPU, currentDevice}};
    }
    void copy_data(void* to, const void* from, size_t bytes) const override
    {
        if (bytes > 0) {
            onDevice.SetFormat(to, onDevice.Find(from).format);
            TaskQueue::Get().Add([=] { std::memcpy(to, from, bytes); });
        }
    }
    static void Free(void* memory)
    {
        TaskQueue::Get().Add([=] { aclrtFree(memory); }, onDevice.Remove(memory));
    }
};

struct PinnedAllocator final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override
    {
        void* memory = c10::alloc_cpu(bytes);
        pinned.Add(memory, bytes);
        return {memory, memory, Free, c10::kCPU};
    }
    void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
    static void Free(void* memory)
    {
        pinned.Remove(memory);
        c10::free_cpu(memory);
    }
};

inline Allocator allocator;
inline PinnedAllocator pinnedAllocator;

inline void ResizeStorage(const c10::Storage& storage, size_t bytes)
{
    const c10::DeviceGuard guard(storage.device());
    c10::DataPtr resized = allocator.allocate(bytes);
    allocator.copy_data(resized.get(), storage.data(), std::min(bytes, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(resized));
    storage.set_nbytes(bytes);
}

}  // namespace stand_in
