// One buffer of the Unified Buffer (UB), with what the model remembers about each of its bytes and blocks.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "recorder.h"

namespace model {

struct BlockHistory {
    Clock lastRead = {};
    uint32_t lastWrite = 0;
    pipe_t writer = PIPE_S;

    // Inside a vector function: the bytes stored and loaded since the last barrier, a bit each, and by whom.
    uint32_t storedAt = 0, storedBytes = 0, storedFrom = 0;
    uint32_t loadedAt = 0, loadedBytes = 0;
};

struct Buffer {
    enum State { PLAIN, FREE, HELD, QUEUED };

    // Each buffer has a wide, unused margin of host addresses, so a stray pointer never lands in a neighbour.
    static constexpr int64_t MARGIN = 1 << 19;

    Buffer(int64_t address, int64_t size, Where declared)
        : address(address),
          size(size),
          declared(declared),
          arena(new uint8_t[size + 2 * MARGIN]),
          poison(size),
          history(size / BLOCK)
    {
        data = arena.get() + MARGIN - uintptr_t(arena.get()) % BLOCK;
        std::memset(data, SKIPS_DATA ? 0 : 0xCD, size);
        Forget(declared);
    }

    bool Claims(const void* pointer) const
    {
        return uintptr_t(pointer) - uintptr_t(arena.get()) < uint64_t(size + 2 * MARGIN);
    }

    void Forget(Where at)
    {
        if (SKIPS_DATA) {
            return;
        }
        std::memset(poison.data(), poisons.From("uninitialised", "UB that nothing wrote", at), size);
        cleanBits.clear();
    }

    void CheckUsable(Where at) const
    {
        if (state == FREE) {
            Fault(at, "use-after-free", "this tensor has gone back to its queue");
        }
        if (state == QUEUED) {
            Fault(at, "queue-order", "this tensor is in its queue; DeQue it first");
        }
    }

    // Checks one access by the instruction that `pipe` is running, and records it.
    void Touch(int64_t offset, int64_t bytes, const Pipes& pipes, pipe_t pipe, bool writes, Where at)
    {
        CheckUsable(at);
        if (offset < 0 || offset + bytes > size) {
            Fault(at, "ub-bounds", "bytes %lld to %lld of a buffer of %lld (%s:%d)", (long long)offset,
                  (long long)(offset + bytes), (long long)size, declared.file, declared.line);
        }
        if (SKIPS_DATA) {
            return;
        }
        const uint32_t now = pipes.Now(pipe);
        const auto require = [&](int other, uint32_t instruction, const char* did) {
            if (!pipes.Follows(pipe, other, instruction) && !(other == pipe && instruction == now)) {
                Fault(at, other == pipe ? "missing-barrier" : "missing-sync",
                      "%s %s UB that %s %s, and nothing orders the two", PIPE_NAMES[pipe], writes ? "writes" : "reads",
                      PIPE_NAMES[other], did);
            }
        };
        for (int64_t block = offset / BLOCK; block * BLOCK < offset + bytes; ++block) {
            BlockHistory& past = history[block];
            require(past.writer, past.lastWrite, "wrote");
            if (writes) {
                for (int other = 0; other < PIPES; ++other) {
                    require(other, past.lastRead[other], "read");
                }
                past.writer = pipe;
                past.lastWrite = now;
            } else {
                past.lastRead[pipe] = now;
            }
        }
    }

    const int64_t address;  // where it would lie in the chip's UB
    const int64_t size;
    const Where declared;
    const std::unique_ptr<uint8_t[]> arena;
    uint8_t* data;
    std::vector<Poison> poison;
    std::vector<BlockHistory> history;
    std::map<int64_t, uint8_t> cleanBits;  // of the poisoned bytes that hold one comparison result in each bit

    State state = PLAIN;
    uint32_t generation = 0;  // counts FreeTensor calls, to tell a stale tensor from a new one
    Clock flag = {};          // set by EnQue or FreeTensor
    int eventId = -1;  // dav-2201: that flag's id, until it is waited for
    Where allocated = NOWHERE;
};

}  // namespace model
