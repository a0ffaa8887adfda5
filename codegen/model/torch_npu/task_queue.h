// The stand-in's task queue. Every write to device memory goes through it, and so does every free.
// Tasks run as late as they may, on another thread. A launch that does not wait its turn therefore reads stale memory.
#pragma once

#include <c10/core/InferenceMode.h>

#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "acl/acl.h"

namespace stand_in {

class TaskQueue {
public:
    // It is never destroyed, since a tensor may be freed while the process ends.
    static TaskQueue& Get()
    {
        static TaskQueue* const queue = new TaskQueue;
        return *queue;
    }

    // `bytes` is the memory that stays in use until the task has run.
    void Add(std::function<void()> task, size_t bytes = 0)
    {
        const std::lock_guard lock(adding);
        tasks.push_back(std::move(task));
        heldBytes += bytes + sizeof(task);
    }

    void Drain()
    {
        const std::lock_guard lock(running);
        const std::vector<std::function<void()>> taken = Take();
        if (taken.empty()) {
            return;
        }
        // The tasks after one that failed still run, since they may write other tensors or free memory.
        const auto run = [&] {
            const c10::InferenceMode withoutAutograd;
            std::exception_ptr firstError;
            for (const auto& task : taken) {
                try {
                    task();
                } catch (...) {
                    firstError = firstError ? firstError : std::current_exception();
                }
            }
            if (firstError) {
                std::rethrow_exception(firstError);
            }
        };
        std::async(std::launch::async, run).get();
    }

    // Memory from the model's runtime, in which every float is NaN. A kernel may read it before anything wrote it.
    void* Allocate(size_t bytes)
    {
        if (heldBytes > MOST_HELD_BYTES) {
            Drain();
        }
        if (bytes == 0) {
            return nullptr;
        }
        const std::lock_guard lock(running);
        void* memory = nullptr;
        aclrtSetDevice(0);
        try {
            aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
        } catch (const std::bad_alloc&) {
            TORCH_CHECK_WITH(OutOfMemoryError, false, "NPU out of memory. Tried to allocate ", bytes, " bytes");
        }
        model::device.allocations.back().written = true;
        return memory;
    }

private:
    static constexpr size_t MOST_HELD_BYTES = 64 << 20;

    std::vector<std::function<void()>> Take()
    {
        const std::lock_guard lock(adding);
        heldBytes = 0;
        return std::exchange(tasks, {});
    }

    std::mutex adding;
    std::mutex running;  // the model serves one thread at a time
    std::vector<std::function<void()>> tasks;
    std::atomic<size_t> heldBytes = 0;
};

}  // namespace stand_in
