// The kernel that others are judged by: it reads some bytes and writes some, through L2, and computes nothing.
#pragma once

#include "replay.h"

namespace simulator {

// Each core streams an even share through a ring of buffers, in copies that start on cache lines. A chunk is written
// once it has been read, and its buffer is read into again once it has been written.
inline model::Record RecordOfCopy(int64_t read, int64_t written, int64_t cores)
{
    constexpr int64_t CHUNK = 8192, BUFFERS = 16, ALIGN = 512;
    constexpr uint32_t CALLS = 3;  // a copy, the flag that it waits for, and the flag that it sets
    const int64_t chunks = (std::max(read, written) - 1) / (cores * CHUNK) + 1;  // of each core
    const int64_t output = (read + ALIGN - 1) / ALIGN * ALIGN;

    model::Record record;
    record.memoryBytes = output + written;
    record.cores.resize(cores);
    for (int64_t core = 0; core < cores; ++core) {
        model::Clock issued = {};
        const auto copy = [&](pipe_t pipe, int64_t address, int64_t bytes, int64_t chunk, model::Clock after) {
            const auto edge = [&](int64_t index) {
                const int64_t lines = (bytes + ALIGN - 1) / ALIGN;
                return std::min(bytes, lines * (core * chunks + index) / (cores * chunks) * ALIGN);
            };
            if (const int64_t length = edge(chunk + 1) - edge(chunk)) {
                Step step{Step::COPY, uint8_t(pipe), ++issued[pipe], CALLS, after, {}};
                step.copy = {address + edge(chunk), length, length, 1, false, 1};
                record.cores[core].push_back(step);
            }
        };
        uint32_t lastWrite[BUFFERS] = {};
        for (int64_t chunk = 0; chunk < chunks; ++chunk) {
            copy(PIPE_MTE2, 0, read, chunk, {0, 0, 0, lastWrite[chunk % BUFFERS]});
            copy(PIPE_MTE3, output, written, chunk, {0, 0, issued[PIPE_MTE2], 0});
            lastWrite[chunk % BUFFERS] = issued[PIPE_MTE3];
        }
    }
    return record;
}

// A small copy is quicker on fewer cores, so their number is halved for as long as that can gain.
inline double CopyTime(int64_t read, int64_t written)
{
    constexpr double NEGLIGIBLE = 0.01;
    int64_t cores = Constant("cores");
    double best = Replay(RecordOfCopy(read, written, cores)).End();
    while (cores > 1 && StartOfCore(cores) - StartOfCore(1) > NEGLIGIBLE * best) {
        cores /= 2;
        const double time = Replay(RecordOfCopy(read, written, cores)).End();
        if (time >= best) {
            break;
        }
        best = time;
    }
    return best;
}

}  // namespace simulator
