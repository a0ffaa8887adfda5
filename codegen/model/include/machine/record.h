// The record of a launch: what each core issued, and what that waited for. The model writes it and the simulator reads
// it. It holds no times.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <vector>

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };

namespace model {

constexpr int PIPES = PIPE_ALL;

// For each pipe, the number of its last instruction that is known to be complete.
using Clock = std::array<uint32_t, PIPES>;

// What runs an instruction. The last three are no work, but marks in the order of a vector function.
enum class Unit : uint8_t { ARITHMETIC, EXP_DIV, REDUCTION, MASK, LOAD, STORE, GATHER, BARRIER, LOOP, TRIP };

// The vendor's published figures for an instruction. docs/simulator.md names their sources.
struct Cost {
    Unit unit;
    uint8_t latency = 0;  // cycles until its result can be used, or 0 if none is published
    float cycles = 1;     // for which one vector of 256 bytes occupies the unit
};

// One instruction of a vector function. They are numbered from 1, and 0 stands for no source.
struct Instruction {
    Cost cost;
    uint32_t sources[3];
};

struct Step {
    enum Kind : uint8_t { SCALAR_WAIT, SYNC_ALL, COPY, FUNCTION, INSTRUCTIONS, SCALAR_READ };

    struct Copy {
        int64_t address, pitch, runBytes;
        uint32_t runs;
        bool bypassesL2;
        float ubBytesEach;  // for each byte of global memory: more if short rows are padded to whole blocks
    };

    // dav-2201: vector instructions with no flag between them.
    struct Instructions {
        float cycles;
        uint32_t count;
        uint32_t barriers;
        uint32_t waited;      // the latencies of the instructions that a barrier follows
        uint32_t laterCalls;  // made by the scalar pipe after the first of these instructions
        uint32_t lastLatency;
    };

    Kind kind;
    uint8_t pipe;
    uint32_t number;  // of its last instruction, in the order of its pipe
    uint32_t calls;   // of the API, since the step before
    Clock after;
    union {
        Copy copy;
        Instructions instructions;
        uint32_t function;  // dav-3510: an index into Record::functions
    };
};

struct Record {
    // Calls `move(data, bytes)` on each part in turn, which either writes it or reads it.
    template <typename Move>
    void Transfer(Move move)
    {
        move(&memoryBytes, sizeof memoryBytes);
        TransferLists(cores, move);
        TransferLists(functions, move);
        TransferLists(functionNames, move);
    }

    int64_t memoryBytes = 0;  // every address of a copy is below this
    std::vector<std::vector<Step>> cores;
    std::vector<std::vector<Instruction>> functions;
    std::vector<std::vector<char>> functionNames;

private:
    template <typename T, typename Move>
    static void TransferLists(std::vector<std::vector<T>>& lists, Move move)
    {
        size_t size = lists.size();
        move(&size, sizeof size);
        lists.resize(size);
        for (std::vector<T>& list : lists) {
            size = list.size();
            move(&size, sizeof size);
            list.resize(size);
            move(list.data(), size * sizeof(T));
        }
    }
};

}  // namespace model
