// Core indices, the control register, and synchronisation between pipes and between cores.
#pragma once

#include <cstdio>

#include "../machine/launch.h"
#include "../machine/numbers.h"

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// The compiler's built-ins for the whole of CTRL.
inline int64_t get_ctrl() { return model::core->control; }

inline void set_ctrl(uint64_t value, MODEL_AT)
{
    if (((value ^ model::core->control) & ~(1ull << model::SATURATION_OFF)) != 0) {
        model::Fault(at, "not-modelled", "set_ctrl changes another bit of CTRL than 48");
    }
    model::core->control = value;
    model::core->saturationSetAt = at;
}

namespace AscendC {

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;
template <bool CONDITION, typename T, typename U>
using Conditional = std::conditional<CONDITION, T, U>;

// These take 32 bits on the chip too.
constexpr int32_t CeilDivision(int32_t value, int32_t by) { return by == 0 ? 0 : (value + by - 1) / by; }
constexpr uint32_t DivCeil(uint32_t value, uint32_t by) { return (value + by - 1) / by; }
constexpr uint32_t AlignUp(uint32_t value, uint32_t step) { return DivCeil(value, step) * step; }

using ::printf;

inline int64_t GetBlockIdx() { return model::core->index; }
inline int64_t GetBlockNum() { return model::core->launched; }
inline void InitSocState() { model::core->control |= 1ull << model::SATURATION_BY_CTRL; }

template <int8_t START, int8_t END>
int64_t GetCtrlSpr()
{
    static_assert(
        START == END && (START == model::SATURATION_OFF || (START == model::SATURATION_BY_CTRL && model::IS_950)),
        "only the saturation bits are modelled");
    return model::core->control >> START & 1;
}

template <int8_t START, int8_t END>
void SetCtrlSpr(int64_t value, MODEL_AT)
{
    model::CheckRange(at, "a bit of CTRL", value, 0, 1);
    model::core->control ^= uint64_t(GetCtrlSpr<START, END>() ^ value) << START;
    if (START == model::SATURATION_OFF) {
        model::core->saturationSetAt = at;
    }
}

// Each is named <the pipe that sets it>_<the pipe that waits>.
enum class HardEvent {
    S_V = PIPE_S * model::PIPES + PIPE_V,
    S_MTE2,
    S_MTE3,
    V_S = PIPE_V * model::PIPES + PIPE_S,
    V_V,
    V_MTE2,
    V_MTE3,
    MTE2_S = PIPE_MTE2 * model::PIPES + PIPE_S,
    MTE2_V,
    MTE2_MTE3 = MTE2_V + 2,
    MTE3_S = PIPE_MTE3 * model::PIPES + PIPE_S,
    MTE3_V,
    MTE3_MTE2,
};
using TEventID = int8_t;

template <HardEvent EVENT>
void SetFlag(int32_t id, MODEL_AT)
{
    model::CheckRange(at, "the event id", id, 0, 7);
    if (!model::IS_950 && id >= 6) {  // queues may take these two, since the vendor allows them 8 buffers
        model::Fault(at, "reserved-event", "this sets event id %d, but 6 is reserved and 7 is the compiler's", id);
    }
    model::core->CheckEventId(int(EVENT), id, at);
    model::core->flags[int(EVENT)][id] = model::core->pipes.Signal(pipe_t(int(EVENT) / model::PIPES));
}

template <HardEvent EVENT>
void WaitFlag(int32_t id, MODEL_AT)
{
    model::CheckRange(at, "the event id", id, 0, 7);
    auto& flag = model::core->flags[int(EVENT)][id];
    if (!flag) {
        model::Fault(at, "hang", "no SetFlag matches this wait for event %d", id);
    }
    model::core->pipes.Wait(pipe_t(int(EVENT) % model::PIPES), *flag);
    flag.reset();
}

template <pipe_t PIPE>
void PipeBarrier()
{
    static_assert(PIPE != PIPE_S, "the scalar pipe takes no barrier");
    model::core->pipes.Barrier(PIPE);
}

template <bool IS_AIV_ONLY = true>
void SyncAll(MODEL_AT)
{
    static_assert(IS_AIV_ONLY, "cube cores are not modelled");
    model::Launch::SyncAll(at);
}

}  // namespace AscendC
