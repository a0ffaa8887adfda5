// dav-2201: comparisons, which write a mask of bits into UB, and Select, which reads one.
#pragma once

#include "vector_repeats.h"

namespace AscendC {
enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
}  // namespace AscendC

namespace model {

using AscendC::SELMODE;

// One bit for each element. Each is compared with its twin in `others`, or else with `scalar`.
// Unlike in IEEE 754 and on the 950, even CMPMODE::NE is false for a NaN.
template <typename T>
void CompareRepeats(const AscendC::LocalTensor<uint8_t>& dst, const Operand& source, const Operand* others, T scalar,
                    CMPMODE mode, uint32_t count, Where at)
{
    MODEL_TAKES(Compare, half, float, int32_t);
    if (std::is_integral_v<T> && mode != CMPMODE::EQ) {
        Fault(at, "field-range", "this chip compares integers with CMPMODE::EQ only");
    }
    if (count % LANES_OF<T> != 0) {
        Fault(at, "field-range", "Compares works on whole repeats and would skip the end of %u elements", count);
    }
    const auto walk = Repeats::Counted(count, LANES_OF<T>, at);
    const Place to = dst.Locate(BLOCK, at);
    if (!BeginInstruction(COMPARISON, walk.repeats)) {
        return;
    }
    for (int64_t repeat = 0, byte = 0; repeat < walk.repeats; ++repeat) {
        Lanes lanes, twins;
        source.Move(walk, repeat, lanes, false);
        if (others != nullptr) {
            others->Move(walk, repeat, twins, false);
            for (int lane = 0; lane < LANES_OF<T>; ++lane) {
                lanes.poison[lane] = std::max(lanes.poison[lane], twins.poison[lane]);
            }
        }
        for (int first = 0; first < LANES_OF<T>; first += 8, ++byte) {
            core->Touch({to.buffer, to.offset + byte}, 1, PIPE_V, true, at);
            uint8_t bits = 0, poisonedBits = 0;
            for (int bit = 0; bit < 8; ++bit) {
                const Wide<T> own = lanes.Get<T>(first + bit);
                const Wide<T> other = others != nullptr ? twins.Get<T>(first + bit) : scalar;
                bits |= (own == own && other == other && Holds(mode, own, other)) << bit;
                poisonedBits |= (lanes.poison[first + bit] != 0) << bit;
            }
            to.Data()[byte] = bits;
            to.Poisons()[byte] = Worst(lanes.poison + first, 8);
            to.buffer.cleanBits[to.offset + byte] = ~poisonedBits;
        }
    }
}

// A set bit picks `ifSet`. A clear one picks `ifClear`, or else `scalar`.
template <typename T>
void SelectRepeats(const Operand& dst, const AscendC::LocalTensor<uint8_t>& bits, const Operand& ifSet,
                   const Operand* ifClear, T scalar, SELMODE mode, uint32_t count, Where at)
{
    MODEL_TAKES(Select, half, float);
    if ((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) != (ifClear == nullptr)) {
        Fault(at, "field-range", "VSEL_TENSOR_SCALAR_MODE takes a scalar, and the other modes a second tensor");
    }
    const bool reusesBits = mode == SELMODE::VSEL_CMPMASK_SPR;
    if (!reusesBits && core->counts.ubBytes > 184 * 1024) {
        Fault(at, "ub-exhausted", "this mode of Select needs the last 8 KiB of UB to be left free");
    }
    const Place mask = bits.Locate(BLOCK, at);
    RunRepeats(Repeats::Counted(count, LANES_OF<T>, at), COMPARISON, dst, &ifSet, ifClear, false,
               [&](Lanes& result, const Lanes& a, const Lanes& b, int64_t first) {
                   for (int lane = 0; lane < LANES_OF<T> && first + lane < count; ++lane) {
                       const Place byte{mask.buffer, mask.offset + ((reusesBits ? 0 : first) + lane) / 8};
                       if (lane % 8 == 0) {
                           core->Touch(byte, 1, PIPE_V, false, at);
                       }
                       const bool set = *byte.Data() >> lane % 8 & 1;
                       const Lanes& chosen = set ? a : b;
                       const bool known = *byte.Poisons() == 0 || byte.buffer.cleanBits[byte.offset] >> lane % 8 & 1;
                       Write(result.data + lane * sizeof(T), set || ifClear != nullptr ? chosen.Get<T>(lane) : scalar);
                       result.poison[lane] = std::max(chosen.poison[lane], known ? Poison(0) : *byte.Poisons());
                   }
               });
    if constexpr (RECORDS) {
        Recorder::AddPreparation(reusesBits ? 1 : 2);  // they fill the compare-mask register
    }
}

}  // namespace model

namespace AscendC {

template <typename T>
void Compare(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             uint32_t count, MODEL_AT)
{
    const model::Operand others(src1, at);
    model::CompareRepeats(dst, {src0, at}, &others, T(0), mode, count, at);
}

template <typename T>
void Compares(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
              MODEL_AT)
{
    model::CompareRepeats(dst, {src, at}, nullptr, scalar, mode, count, at);
}

// The name that Compares had up to CANN 8.5.
template <typename T>
void CompareScalar(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
                   MODEL_AT)
{
    Compares(dst, src, scalar, mode, count, at);
}

template <typename T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count, MODEL_AT)
{
    const model::Operand ifClear(src1, at);
    model::SelectRepeats({dst, at}, bits, {src0, at}, &ifClear, T(0), mode, count, at);
}

template <typename T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0, T src1,
            SELMODE mode, uint32_t count, MODEL_AT)
{
    model::SelectRepeats({dst, at}, bits, {src0, at}, nullptr, src1, mode, count, at);
}

}  // namespace AscendC
