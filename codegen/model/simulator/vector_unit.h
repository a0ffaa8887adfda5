// How many cycles the vector pipe takes for a vector function (dav-3510), or for a step of instructions (dav-2201).
#pragma once

#include <algorithm>
#include <cmath>
#include <queue>

#include "constants.h"
#include "machine/record.h"

namespace simulator {

using model::Unit;

// Instructions enter a queue in program order, two a cycle. Each leaves it once its sources are ready and a unit is
// free, in any order. Registers are renamed, so only a true dependency holds an instruction back.
class FunctionTimer {
public:
    double Cycles(const std::vector<model::Instruction>& function)
    {
        ready.assign(1, 0);
        for (const model::Instruction& instruction : function) {
            ready.push_back(0);
            switch (instruction.cost.unit) {
                case Unit::BARRIER:
                    front = std::max(front, drained);
                    break;
                case Unit::LOOP:
                    front = std::max(front, nextLoop);
                    nextLoop = front + loop;
                    break;
                case Unit::TRIP:  // two instructions on either side of a jump do not enter together
                    front = std::ceil(front);
                    break;
                default:
                    ready.back() = Run(instruction);
            }
        }
        return start + std::max(front, drained);
    }

private:
    // Returns when the result is ready.
    double Run(const model::Instruction& instruction)
    {
        if (queue.size() == depth) {
            front = std::max(front, queue.top());
            queue.pop();
        }
        double earliest = front;
        for (const uint32_t source : instruction.sources) {
            earliest = std::max(earliest, ready[source]);
        }
        const model::Cost cost = instruction.cost;
        const double issued = Reserve(cost.unit, earliest, size_t(std::ceil(cost.cycles)));
        front += 1 / width;
        queue.push(issued);
        const double result = issued + (cost.latency > 0 ? cost.latency + forwarding : access + cost.cycles - 1);
        drained = std::max(drained, result);
        return result;
    }

    // The first time from `earliest` on at which the unit is free for `cycles` on end.
    double Reserve(Unit unit, double earliest, size_t cycles)
    {
        const int copies = unit == Unit::REDUCTION || unit == Unit::STORE || unit == Unit::GATHER ? 1 : width;
        std::vector<uint8_t>& busy = calendars[int(unit)];
        size_t first = earliest;
        for (size_t cycle = first; cycle < first + cycles; ++cycle) {
            busy.resize(std::max(busy.size(), cycle + 1));
            first = busy[cycle] == copies ? cycle + 1 : first;
        }
        for (size_t cycle = first; cycle < first + cycles; ++cycle) {
            ++busy[cycle];
        }
        return std::max<double>(earliest, first);
    }

    const double width = Constant("issue_width"), start = Constant("function_start_cycles"),
                 access = Constant("access_cycles"), forwarding = Constant("forwarding_cycles"),
                 loop = Constant("loop_cycles");
    const size_t depth = Constant("queue_depth");

    double front = 0;  // when the next instruction enters the queue
    double drained = 0, nextLoop = 0;
    std::vector<double> ready;
    std::priority_queue<double, std::vector<double>, std::greater<>> queue;  // when each entry leaves
    std::vector<uint8_t> calendars[int(Unit::BARRIER)];
};

// Instructions follow one another closely, unless a barrier makes one wait for the result of the last.
class InstructionTimer {
public:
    double Cycles(const model::Step::Instructions& step) const
    {
        return step.cycles + (step.count - step.barriers) * instruction + step.waited;
    }

    // From then until the last result is in UB.
    double Drain(const model::Step::Instructions& step) const { return step.lastLatency - instruction; }

private:
    const double instruction = Constant("instruction_cycles");
};

}  // namespace simulator
