// What the cores share: L2, and the memory behind it. Times are in microseconds.
#pragma once

#include <algorithm>
#include <deque>

#include "constants.h"
#include "machine/record.h"

namespace simulator {

// Starts empty, allocates on reads and on writes, and evicts the cache line that was used longest ago.
class Cache {
public:
    Cache(int64_t lines, int64_t capacity) : lines(lines), room(capacity) {}

    // Returns whether the cache line was there.
    bool Use(uint32_t index, bool writes)
    {
        const uint16_t state = lines[index];
        const bool hit = state != 0, counts = (state & USES) != USES;
        lines[index] = (state + counts) | (writes ? DIRTY : 0);
        if (counts) {
            uses.push_back(index);
        }
        for (room -= !hit; room < 0; uses.pop_front()) {
            uint16_t& oldest = lines[uses.front()];
            if ((--oldest & USES) == 0) {
                writeBacks += oldest == DIRTY;
                oldest = 0;
                ++room;
            }
        }
        return hit;
    }

    int64_t writeBacks = 0;

private:
    // A cache line's state is how often it stands in `uses`, and whether it was written. It leaves with its last use.
    static constexpr uint16_t USES = 0x7FFF, DIRTY = 0x8000;

    std::vector<uint16_t> lines;
    std::deque<uint32_t> uses;
    int64_t room;
};

// Serves one request at a time, in the order of arrival.
struct Server {
    double Serve(double now, double duration)
    {
        if (duration == 0) {
            return now;
        }
        busy += duration;
        return free = std::max(free, now) + duration;
    }

    double free = 0, busy = 0;
};

class Memory {
public:
    explicit Memory(int64_t bytes) : cache(bytes / line + 1, Constant("l2_mib") * (1 << 20) / line) {}

    // Adds to the request `bytes` of the run of `copy` that begins at `run`, from `offset` on.
    void Request(const model::Step::Copy& copy, int64_t run, int64_t offset, int64_t bytes, bool writes)
    {
        const int64_t address = run + offset;
        const int64_t last = address + bytes - 1, writeBacksBefore = cache.writeBacks;
        const double lost = run % SECTOR != 0 ? unalignedRun : 0;
        int64_t moved = 0;
        // A cache line that began in the last request of this run has been dealt with.
        for (int64_t index = (address + (offset == 0 ? 0 : line - 1)) >> lineBits, end = last >> lineBits; index <= end;
             ++index) {
            moved += copy.bypassesL2 || (!cache.Use(index, writes) && !writes) ? line : 0;
        }
        const int64_t writtenBack = (cache.writeBacks - writeBacksBefore) * line;
        l2Time += ((last / SECTOR - address / SECTOR + 1) * SECTOR + (offset == 0 ? lost : 0)) / l2Rate;
        memoryTime += moved * (1 + lost / std::max(copy.runBytes, line)) / (writes ? writeRate : readRate) +
                      writtenBack / writeRate;
        bytesRead += writes ? 0 : moved;
        bytesWritten += writtenBack + (writes ? moved : 0);
    }

    // Returns when the request is served.
    double Serve(double now)
    {
        const double done = std::max(l2.Serve(now, l2Time), memory.Serve(now, memoryTime));
        l2Time = memoryTime = 0;
        return done;
    }

    Server l2, memory;
    int64_t bytesRead = 0, bytesWritten = 0;  // from and to the memory behind L2

private:
    static constexpr int64_t SECTOR = 128;  // what passes between a core and L2 at a time
    static constexpr double PER_TBPS = 1e6;

    const int64_t line = Constant("line_bytes");
    const int lineBits = __builtin_ctzll(line);
    const double l2Rate = Constant("l2_tbps") * PER_TBPS, readRate = Constant("read_tbps") * PER_TBPS,
                 writeRate = Constant("write_tbps") * PER_TBPS, unalignedRun = Constant("unaligned_run_bytes");
    Cache cache;
    double l2Time = 0, memoryTime = 0;
};

}  // namespace simulator
