// The pipes of a core run at their own pace. The model runs every instruction at once, and keeps vector clocks to know
// what the chip would have been free to reorder.
#pragma once

#include <array>

#include "fault.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };

namespace model {

constexpr int PIPES = PIPE_ALL;
constexpr const char* PIPE_NAMES[PIPES] = {"the scalar pipe", "the vector pipe", "a copy in (MTE2)",
                                           "a copy out (MTE3)"};

// For each pipe, the number of its last instruction that is known to be complete.
using Clock = std::array<uint32_t, PIPES>;

class Pipes {
public:
    // Starts an instruction. The scalar pipe hands it over, so it follows all that the scalar pipe has waited for.
    void Issue(pipe_t pipe)
    {
        Wait(pipe, known[PIPE_S], false);
        if (pipe == PIPE_S || (pipe == PIPE_V && IS_950)) {
            Barrier(pipe);  // these pipes keep their own order
        }
        ++issued[pipe];
    }

    uint32_t Now(pipe_t pipe) const { return issued[pipe]; }
    bool Follows(pipe_t pipe, int other, uint32_t instruction) const { return known[pipe][other] >= instruction; }

    // What a flag set on `pipe` now will prove to whoever waits for it.
    Clock Signal(pipe_t pipe)
    {
        Wait(pipe, known[PIPE_S], false);
        Clock clock = known[pipe];
        clock[pipe] = issued[pipe];
        return clock;
    }

    void Wait(pipe_t pipe, const Clock& clock, bool includingScalar = true)
    {
        for (int other = includingScalar ? PIPE_S : PIPE_V; other < PIPES; ++other) {
            known[pipe][other] = clock[other] > known[pipe][other] ? clock[other] : known[pipe][other];
        }
    }

    void Barrier(pipe_t pipe)
    {
        if (pipe == PIPE_ALL) {
            known.fill(issued);
        } else {
            known[pipe][pipe] = issued[pipe];
        }
    }

private:
    Clock issued = {};
    std::array<Clock, PIPES> known = {};
};

}  // namespace model
