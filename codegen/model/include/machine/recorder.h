// Keeps the record of a launch, in a build that defines MODEL_RECORDS.
#pragma once

#include <cstring>
#include <map>
#include <set>

#include "pipes.h"

namespace model {

// With ONLY_TIMING the model computes no values, follows no poison and looks for no races. Every scalar that a kernel
// reads from memory is 0, and a vector function runs once for each set of scalar arguments.
enum Recording { NOTHING, WITH_CHECKS, ONLY_TIMING };

#ifdef MODEL_RECORDS
constexpr Recording RECORDING = MODEL_RECORDS;
#else
constexpr Recording RECORDING = NOTHING;
#endif
constexpr bool RECORDS = RECORDING != NOTHING;
constexpr bool SKIPS_DATA = RECORDING == ONLY_TIMING;

class Recorder {
public:
    struct Call {
        int function = -1;
        int64_t vectorCycles;
    };

    static void Start(int cores)
    {
        Shared() = {};
        Shared().record.cores.resize(cores);
    }

    // Writes the file "record" in the working directory.
    static void Save()
    {
        std::FILE* file = std::fopen("record", "wb");
        const auto check = [](bool done) {
            if (!done) {
                std::perror("cannot write the record of the launch");
                std::_Exit(1);
            }
        };
        check(file != nullptr);
        Shared().record.Transfer([&](void* data, size_t bytes) { check(std::fwrite(data, 1, bytes, file) == bytes); });
        check(std::fclose(file) == 0);
    }

    // Buffers lie one after another, each on a boundary of 512 bytes as on the chip.
    static int64_t AddressOf(const void* buffer, int64_t size)
    {
        const auto [entry, isNew] = Shared().addresses.emplace(buffer, Shared().record.memoryBytes);
        Shared().record.memoryBytes += isNew ? (size + 511) / 512 * 512 : 0;
        return entry->second;
    }

    static Call& EarlierCall(std::initializer_list<uint64_t> key) { return Shared().calls[key]; }

    static uint32_t NewFunction(const char* name)
    {
        Record& record = Shared().record;
        record.functionNames.emplace_back(name, name + std::strlen(name));
        record.functions.emplace_back();
        return record.functions.size() - 1;
    }

    // Adds to the newest vector function, and returns the instruction's number.
    static uint32_t AddInstruction(const Instruction& instruction)
    {
        Spend(sizeof instruction);
        std::vector<Instruction>& function = Shared().record.functions.back();
        function.push_back(instruction);
        return function.size();
    }

    // Records the instruction that `pipe` has just been given.
    Step& Add(Step::Kind kind, pipe_t pipe, const Pipes& pipes)
    {
        if (ScalarHasWaited(pipes) && kind != Step::SYNC_ALL) {
            Append(Step::SCALAR_WAIT, PIPE_S, pipes);
        }
        scalarKnew = pipes.Known(PIPE_S);
        Step& step = Append(kind, pipe, pipes);
        step.calls = pipes.calls - callsRecorded;
        callsRecorded = pipes.calls;
        return step;
    }

    // The scalar pipe waits for memory when it first reads a cache line of 64 bytes.
    void AddScalarRead(int64_t address, const Pipes& pipes)
    {
        if (linesRead.insert(address / 64).second) {
            Add(Step::SCALAR_READ, PIPE_S, pipes);
        }
    }

    // dav-2201. Instructions share a step until a flag comes between them, which keeps the record small.
    void AddVectorInstruction(uint8_t latency, float cycles, const Pipes& pipes)
    {
        Step* step = Steps().empty() ? nullptr : &Steps().back();
        if (step != nullptr && step->kind == Step::INSTRUCTIONS && pipes.flags == flagsRecorded) {
            const bool barrier = pipes.Follows(PIPE_V, PIPE_V, step->number);
            step->instructions.barriers += barrier;
            step->instructions.waited += barrier ? step->instructions.lastLatency : 0;
            step->instructions.laterCalls += pipes.calls - callsRecorded;
            step->number = pipes.Now(PIPE_V);
            callsRecorded = pipes.calls;
        } else {
            step = &Add(Step::INSTRUCTIONS, PIPE_V, pipes);
            step->instructions = {};
            flagsRecorded = pipes.flags;
        }
        step->instructions.cycles += cycles;
        step->instructions.count += 1;
        step->instructions.lastLatency = latency;
    }

    // dav-2201. Adds to the last instruction those that its call issues first, each with a barrier after it.
    static void AddPreparation(int instructions)
    {
        Steps().back().instructions.count += instructions;
        Steps().back().instructions.barriers += instructions;
        Steps().back().instructions.waited += instructions * Steps().back().instructions.lastLatency;
    }

private:
    struct OfLaunch {
        Record record;
        std::map<const void*, int64_t> addresses;
        std::map<std::vector<uint64_t>, Call> calls;
        int64_t bytes = 0;
    };

    static OfLaunch& Shared()
    {
        static OfLaunch shared;
        return shared;
    }

    static std::vector<Step>& Steps() { return Shared().record.cores[runningCore]; }

    static void Spend(int64_t bytes)
    {
        constexpr int64_t MOST_MEGABYTES = 600;
        if ((Shared().bytes += bytes) > MOST_MEGABYTES << 20) {
            Fault(NOWHERE, "too-long-to-time", "its record passes %lld MB", (long long)MOST_MEGABYTES);
        }
    }

    static Step& Append(Step::Kind kind, pipe_t pipe, const Pipes& pipes)
    {
        Spend(sizeof(Step));
        return Steps().emplace_back(Step{kind, uint8_t(pipe), pipes.Now(pipe), 0, pipes.Known(pipe), {}});
    }

    bool ScalarHasWaited(const Pipes& pipes)
    {
        scalarKnew[PIPE_S] = pipes.Known(PIPE_S)[PIPE_S];
        return scalarKnew != pipes.Known(PIPE_S);
    }

    Clock scalarKnew = {};
    std::set<int64_t> linesRead;
    uint32_t callsRecorded = 0, flagsRecorded = 0;
};

}  // namespace model
