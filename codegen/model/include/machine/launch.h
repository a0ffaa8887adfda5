// Runs a kernel on every core, one core at a time, and holds them at SyncAll.
#pragma once

#include <ucontext.h>

#include <functional>

#include "device.h"
#include "global_memory.h"

namespace model {

class Launch {
public:
    // Returns what each core did.
    static std::vector<Counts> Run(bool mix, int64_t cores, std::function<void()> kernel)
    {
        CheckRange(NOWHERE, "the number of cores launched", cores, 1, 4094);
        Launch launch(mix, cores, kernel);
        current = &launch;
        if constexpr (RECORDS) {
            Recorder::Start(cores);
        }
        while (launch.RunToNextBarrier()) {
        }
        runningCore = -1;
        for (const GlobalBuffer& buffer : globalBuffers) {
            if (platform.onlyCore < 0 && !SKIPS_DATA) {
                buffer.CheckFilled();
            }
        }
        if constexpr (RECORDS) {
            Recorder::Save();
        }
        return launch.counts;
    }

    static void SyncAll(Where at)
    {
        if (!current->mix) {
            Fault(at, "sync-all", "SyncAll needs an entry marked __mix__(0, 1), not __vector__");
        }
        if (core->launched > platform.cores) {
            Fault(at, "hang", "%d cores are launched on a chip with %d, so SyncAll never returns", core->launched,
                  platform.cores);
        }
        core->pipes.Barrier(PIPE_ALL);
        ++core->counts.barriers;
        if constexpr (RECORDS) {
            core->recorder.Add(Step::SYNC_ALL, PIPE_S, core->pipes);
        }
        Task& task = *current->tasks[core->index];
        task.waitingAt = at;
        swapcontext(&task.context, &current->scheduler);
    }

private:
    static constexpr size_t STACK = 1 << 20;

    struct Task {
        Core core;
        ucontext_t context;
        std::unique_ptr<char[]> stack{new char[STACK]};
        Where waitingAt = NOWHERE;
    };

    Launch(bool mix, int cores, std::function<void()> kernel) : mix(mix), kernel(kernel), tasks(cores), counts(cores) {}

    void Start(int index)
    {
        Task& task = *(tasks[index] = std::make_unique<Task>());
        task.core.index = index;
        task.core.launched = tasks.size();
        getcontext(&task.context);
        task.context.uc_stack = {task.stack.get(), 0, STACK};
        task.context.uc_link = &scheduler;
        makecontext(&task.context, [] { current->kernel(); }, 0);
    }

    bool RunToNextBarrier()
    {
        int waiting = -1, finished = -1;
        for (int index = 0; index < int(tasks.size()); ++index) {
            if (platform.onlyCore >= 0 && index != platform.onlyCore) {
                continue;
            }
            if (!tasks[index]) {
                Start(index);
            }
            Task& task = *tasks[index];
            core = &task.core;
            runningCore = index;
            task.waitingAt = NOWHERE;
            swapcontext(&scheduler, &task.context);
            (task.waitingAt.file != nullptr ? waiting : finished) = index;
            if (finished == index) {
                core->CheckFinished();
                counts[index] = core->counts;
                tasks[index].reset();
            }
        }
        if (waiting >= 0 && finished >= 0) {
            runningCore = waiting;
            Fault(tasks[waiting]->waitingAt, "hang", "core %d ended without reaching this SyncAll", finished);
        }
        ++epoch;
        return waiting >= 0;
    }

    static inline Launch* current = nullptr;
    const bool mix;
    const std::function<void()> kernel;
    std::vector<std::unique_ptr<Task>> tasks;
    std::vector<Counts> counts;
    ucontext_t scheduler;
};

template <typename... Parameters>
auto Launcher(void (*kernel)(Parameters...), bool mix, int64_t cores, int /* dynamicUb */ = 0, void* stream = nullptr)
{
    return [=](Parameters... arguments) {
        if (const int error = LaunchError(__NPU_ARCH__)) {  // as on a device, nothing runs, and only a check shows it
            Failed(error);
            return std::vector<Counts>();
        }
        for (DeviceAllocation& allocation : device.allocations) {
            const auto role = allocation.written ? GlobalBuffer::IN_PLACE : GlobalBuffer::WORKSPACE;
            globalBuffers.emplace_back("a device buffer", allocation.bytes.data(), allocation.bytes.size(), role);
        }
        const std::vector<Counts> counts = Launch::Run(mix, cores, [&] { kernel(arguments...); });
        for (auto allocation = device.allocations.rbegin(); allocation != device.allocations.rend(); ++allocation) {
            allocation->written |= globalBuffers.back().lastStore != 0;
            globalBuffers.pop_back();
        }
        device.busy = true;
        device.lastLaunch = {stream, cores};
        return counts;
    };
}

}  // namespace model

// MODEL_LAUNCH(kernel, cores, ...)(arguments) stands for kernel<<<cores, ...>>>(arguments).
#define MODEL_LAUNCH(kernel, ...) model::Launcher(kernel, __builtin_has_attribute(kernel, used), __VA_ARGS__)
