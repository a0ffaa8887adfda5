// Replays a record on the pipes of every core. Times are in microseconds from the launch.
#pragma once

#include <optional>

#include "memory.h"
#include "vector_unit.h"

namespace simulator {

using model::PIPES;
using model::Step;

struct Span {
    const Step* step;
    double start;  // until the step starts, when the scalar pipe handed it over
    double end;    // when its result can be used
};

// Runs its steps in order. Those before `next` have their times.
struct Pipe {
    std::vector<Span> spans;
    size_t next = 0;
    double free = 0;
    double busy = 0;  // on its own work, without the waits for what the cores share

    bool copying = false;
    int64_t run = 0, offset = 0;  // how far the copy has come
};

struct Core {
    const std::vector<Step>* steps;
    size_t issued = 0;
    bool atSyncAll = false;
    Pipe pipes[PIPES];
};

// The cores start one after another. So the nth starts when an empty kernel on n cores would end.
inline double StartOfCore(double n)
{
    const double first = Constant("launch_1_us"), middle = Constant("launch_32_us"), last = Constant("launch_64_us");
    return n <= 32 ? first + (middle - first) * (n - 1) / 31 : middle + (last - middle) * (n - 32) / 32;
}

class Replay {
public:
    explicit Replay(const model::Record& record) : memory(record.memoryBytes), cores(record.cores.size())
    {
        for (const auto& function : record.functions) {
            functionCycles.push_back(FunctionTimer().Cycles(function));
        }
        for (size_t index = 0; index < cores.size(); ++index) {
            cores[index].steps = &record.cores[index];
            cores[index].pipes[PIPE_S].free = StartOfCore(index + 1);
        }
        for (Core& core : cores) {
            Advance(core);
        }
        do {
            while (!pieces.empty()) {
                const auto [now, core, pipe] = pieces.front();
                pieces.pop_front();
                CopyPiece(now, *core, pipe);
            }
        } while (ReleaseSyncAll());
    }

    // False only if the record has a step that waits for one that it lacks.
    bool Complete() const
    {
        return std::all_of(cores.begin(), cores.end(), [](const Core& core) {
            return core.issued == core.steps->size() &&
                   std::all_of(core.pipes + PIPE_V, core.pipes + PIPES,
                               [](const Pipe& pipe) { return pipe.next == pipe.spans.size(); });
        });
    }

    double End() const
    {
        double end = StartOfCore(cores.size());
        for (const Core& core : cores) {
            for (const Pipe& pipe : core.pipes) {
                end = std::max(end, pipe.spans.empty() ? 0 : pipe.spans.back().end);
            }
        }
        return end;
    }

    const double cycle = 1e-3 / Constant("clock_ghz");
    const double launch = StartOfCore(1);
    double synchronising = 0;
    Memory memory;
    std::vector<Core> cores;
    std::vector<double> functionCycles;

private:
    // The next turn of a copy that is under way.
    struct Piece {
        double time;
        Core* core;
        pipe_t pipe;
    };

    // A piece nearly always belongs at the end, or near it, so this is faster than a heap.
    void Schedule(const Piece& piece)
    {
        pieces.push_back(piece);
        auto place = std::prev(pieces.end());
        for (; place != pieces.begin() && std::prev(place)->time > piece.time; --place) {
            *place = *std::prev(place);
        }
        *place = piece;
    }

    // When all that `step` waits for is complete, or nothing if that is not known yet.
    static std::optional<double> Ready(const Core& core, const Step& step)
    {
        double ready = 0;
        for (int other = PIPE_V; other < PIPES; ++other) {
            if (step.after[other] == 0) {
                continue;
            }
            const Pipe& pipe = core.pipes[other];
            const auto timed = pipe.spans.begin() + pipe.next;
            const auto awaited = std::partition_point(
                pipe.spans.begin(), timed, [&](const Span& span) { return span.step->number < step.after[other]; });
            if (awaited == timed) {
                return std::nullopt;
            }
            ready = std::max(ready, awaited->end);
        }
        return ready;
    }

    // Times all that depends on no copy still under way.
    void Advance(Core& core)
    {
        while (Issue(core) | Start(core, PIPE_V) | Start(core, PIPE_MTE2) | Start(core, PIPE_MTE3)) {
        }
    }

    // The scalar pipe hands the next step to its pipe, and runs on.
    bool Issue(Core& core)
    {
        if (core.atSyncAll || core.issued == core.steps->size()) {
            return false;
        }
        const Step& step = (*core.steps)[core.issued];
        const std::optional<double> ready = step.pipe == PIPE_S ? Ready(core, step) : 0;
        if (!ready) {
            return false;
        }
        Pipe& scalar = core.pipes[PIPE_S];
        const double reached = scalar.free, handedOver = std::max(reached + step.calls * call, *ready);
        const double later = step.kind == Step::INSTRUCTIONS ? step.instructions.laterCalls * call : 0;
        scalar.free = handedOver + later + (step.kind == Step::SCALAR_READ ? copyLatency : 0);
        scalar.busy += step.calls * call + later;
        core.pipes[step.pipe].spans.push_back(
            {&step, step.kind == Step::SCALAR_WAIT ? reached : handedOver, scalar.free});
        core.atSyncAll = step.kind == Step::SYNC_ALL;
        ++core.issued;
        return true;
    }

    bool Start(Core& core, pipe_t which)
    {
        Pipe& pipe = core.pipes[which];
        if (pipe.copying || pipe.next == pipe.spans.size()) {
            return false;
        }
        Span& span = pipe.spans[pipe.next];
        const Step& step = *span.step;
        const std::optional<double> ready = Ready(core, step);
        if (!ready) {
            return false;
        }
        span.start = std::max({span.start, pipe.free, *ready});
        if (step.kind == Step::COPY) {
            pipe.copying = true;
            pipe.busy += copyStart;
            Schedule({span.start + copyStart, &core, which});
        } else if (step.kind == Step::FUNCTION) {
            Finish(pipe, span.start + functionCycles[step.function] * cycle, 0);
            pipe.busy += span.end - span.start;
        } else {
            const InstructionTimer& timer = instructionTimer ? *instructionTimer : instructionTimer.emplace();
            const double lastHandedOver = span.end;
            Finish(pipe, std::max(span.start + timer.Cycles(step.instructions) * cycle, lastHandedOver),
                   timer.Drain(step.instructions) * cycle);
            pipe.busy += span.end - std::max(span.start, pipe.next > 1 ? pipe.spans[pipe.next - 2].end : 0);
        }
        return true;
    }

    // The pipe takes its next step at `free`, while the result of this one needs `latency` more.
    static void Finish(Pipe& pipe, double free, double latency)
    {
        pipe.free = free;
        pipe.spans[pipe.next].end = std::max(free + latency, pipe.next > 0 ? pipe.spans[pipe.next - 1].end : 0);
        ++pipe.next;
    }

    void CopyPiece(double now, Core& core, pipe_t which)
    {
        Pipe& pipe = core.pipes[which];
        const Step::Copy& copy = pipe.spans[pipe.next].step->copy;
        int64_t bytes = 0;
        do {
            const int64_t run = copy.address + pipe.run * copy.pitch;
            const int64_t length = std::min(copy.runBytes - pipe.offset, turn - ((run + pipe.offset) & (turn - 1)));
            memory.Request(copy, run, pipe.offset, length, which == PIPE_MTE3);
            bytes += length;
            pipe.offset = pipe.offset + length == copy.runBytes ? 0 : pipe.offset + length;
            pipe.run += pipe.offset == 0;
        } while (bytes < turn && pipe.run < copy.runs);
        const double own = bytes * std::max(copyRun / copy.runBytes, copy.ubBytesEach / coreRate);
        const double done = std::max(now + own, memory.Serve(now));
        pipe.busy += own;
        if (pipe.run < copy.runs) {
            Schedule({done, &core, which});
            return;
        }
        pipe.copying = false;
        pipe.run = 0;
        Finish(pipe, done, copyLatency);
        Advance(core);
    }

    bool ReleaseSyncAll()
    {
        if (!cores.front().atSyncAll) {
            return false;
        }
        double lastArrival = 0;
        for (const Core& core : cores) {
            lastArrival = std::max(lastArrival, core.pipes[PIPE_S].free);
        }
        synchronising += syncAll;
        for (Core& core : cores) {
            core.pipes[PIPE_S].spans.back().end = core.pipes[PIPE_S].free = lastArrival + syncAll;
            core.atSyncAll = false;
            Advance(core);
        }
        return true;
    }

    const double call = Constant("call_cycles") * cycle, copyStart = Constant("copy_start_cycles") * cycle,
                 copyRun = Constant("copy_run_cycles") * cycle, copyLatency = Constant("copy_latency_us"),
                 coreRate = Constant("core_bytes_per_cycle") / cycle, syncAll = Constant("sync_all_us");
    const int64_t turn = Constant("turn_bytes");  // a power of two
    std::optional<InstructionTimer> instructionTimer;  // only a chip that issues such steps has its constants

    std::deque<Piece> pieces;  // in order of time
};

}  // namespace simulator
