// The pipes of a core run at their own pace. The model runs every instruction at once, and keeps vector clocks to know
// what the chip would have been free to reorder.
#pragma once

#include "fault.h"
#include "record.h"

namespace model {

constexpr const char* PIPE_NAMES[PIPES] = {"the scalar pipe", "the vector pipe", "a copy in (MTE2)",
                                           "a copy out (MTE3)"};

class Pipes {
public:
    // Starts an instruction. The scalar pipe hands it over, so it follows all that the scalar pipe has waited for.
    void Issue(pipe_t pipe)
    {
        Learn(pipe, known[PIPE_S], PIPE_V);
        if (pipe == PIPE_S || (pipe == PIPE_V && IS_950)) {
            known[pipe][pipe] = issued[pipe];  // these pipes keep their own order
        }
        ++calls;
        ++issued[pipe];
    }

    uint32_t Now(pipe_t pipe) const { return issued[pipe]; }
    const Clock& Known(pipe_t pipe) const { return known[pipe]; }
    bool Follows(pipe_t pipe, int other, uint32_t instruction) const { return known[pipe][other] >= instruction; }

    // What a flag set on `pipe` now will prove to whoever waits for it.
    Clock Signal(pipe_t pipe)
    {
        Learn(pipe, known[PIPE_S], PIPE_V);
        ++calls, ++flags;
        Clock clock = known[pipe];
        clock[pipe] = issued[pipe];
        return clock;
    }

    void Wait(pipe_t pipe, const Clock& clock)
    {
        Learn(pipe, clock, PIPE_S);
        ++calls, ++flags;
    }

    void Barrier(pipe_t pipe)
    {
        if (pipe == PIPE_ALL) {
            known.fill(issued);
            ++calls, ++flags;
        } else {
            known[pipe][pipe] = issued[pipe];
        }
    }

    uint32_t calls = 0;  // that cost the scalar pipe time: instructions, and flags set or waited for
    uint32_t flags = 0;

private:
    void Learn(pipe_t pipe, const Clock& clock, int firstOther)
    {
        for (int other = firstOther; other < PIPES; ++other) {
            known[pipe][other] = clock[other] > known[pipe][other] ? clock[other] : known[pipe][other];
        }
    }

    Clock issued = {};
    std::array<Clock, PIPES> known = {};
};

}  // namespace model
