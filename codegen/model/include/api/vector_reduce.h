// dav-2201: reductions of each repeat, or of each block, of a LocalTensor.
#pragma once

#include "vector_repeats.h"

namespace model {

// One value for each block, so 8 for each repeat. dstStride counts the results of whole repeats. Only a full mask is
// modelled.
template <ReduceType TYPE>
void ReduceEachBlock(const AscendC::LocalTensor<float>& dst, const AscendC::LocalTensor<float>& src, int32_t repeats,
                     int32_t mask, int32_t dstStride, int32_t blockStride, int32_t repeatStride, Where at)
{
    if (mask != 64) {
        Fault(at, "not-modelled", "a block reduction is modelled with a full mask only");
    }
    for (const int32_t stride : {dstStride, blockStride, repeatStride}) {
        CheckRange(at, "a stride", stride, 0, 65535);
    }
    const auto walk = Repeats::Masked(mask, repeats, 64, at);
    const Operand source(src, at, blockStride, repeatStride);
    if (!BeginInstruction(BLOCK_REDUCTION<TYPE>, repeats)) {
        return;
    }
    for (int repeat = 0; repeat < repeats; ++repeat) {
        Lanes lanes = {};
        source.Move(walk, repeat, lanes, false);
        const Place to = dst[repeat * dstStride * 8].Locate(BLOCK, at);
        core->Touch(to, BLOCK, PIPE_V, true, at);
        for (int block = 0; block < 8; ++block) {
            float values[8];
            std::memcpy(values, lanes.data + block * BLOCK, BLOCK);
            Write(to.Data() + 4 * block, ReduceLanes<float>(TYPE, values, 8, false));
            std::fill_n(to.Poisons() + 4 * block, 4, Worst(lanes.poison + 8 * block, 8));
        }
    }
}

}  // namespace model

namespace AscendC {

enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

// One value for each repeat. dstStride counts elements.
template <ReduceType TYPE, typename T>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t mask, int32_t repeats,
                  int32_t dstStride, int32_t blockStride, int32_t repeatStride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, MODEL_AT)
{
    MODEL_TAKES(ReduceRepeat, half, float);
    if (TYPE != ReduceType::SUM && order != ReduceOrder::ORDER_ONLY_VALUE) {
        model::Fault(at, "not-modelled", "ReduceRepeat is modelled with ORDER_ONLY_VALUE only");
    }
    model::CheckRange(at, "srcRepStride", repeatStride, 0, 65535);
    const auto walk = model::Repeats::Masked(mask, repeats, model::LANES_OF<T>, at);
    const model::Operand source(src, at, blockStride, repeatStride);
    if (!model::BeginInstruction(model::WHOLE_REDUCTION<TYPE>, repeats)) {
        return;
    }
    for (int repeat = 0; repeat < repeats; ++repeat) {
        model::Lanes lanes = {};
        model::Wide<T> values[model::LANES_OF<T>];
        source.Move(walk, repeat, lanes, false);
        for (int lane = 0; lane < model::LANES_OF<T>; ++lane) {
            values[lane] =
                lane < mask ? float(lanes.Get<T>(lane)) : model::Neutral<T>(TYPE, model::platform.otherReading);
        }
        const model::Place to = dst[repeat * dstStride].Locate(sizeof(T), at);
        model::core->Touch(to, sizeof(T), PIPE_V, true, at);
        model::Write(to.Data(), model::ReduceLanes<T>(TYPE, values, model::LANES_OF<T>, model::core->Saturates()));
        std::fill_n(to.Poisons(), sizeof(T), model::Worst(lanes.poison, mask));
    }
}

// The names that ReduceRepeat had before CANN 9.1, which still has them.
template <typename T>
void WholeReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t mask, int32_t repeats,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride,
                    ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, MODEL_AT)
{
    ReduceRepeat<ReduceType::MAX>(dst, src, mask, repeats, dstStride, blockStride, repeatStride, order, at);
}

template <typename T>
void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t mask, int32_t repeats,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride, MODEL_AT)
{
    ReduceRepeat<ReduceType::SUM>(dst, src, mask, repeats, dstStride, blockStride, repeatStride, {}, at);
}

// From CANN 9.1 on, these two are also called ReduceDataBlock.
template <typename T>
void BlockReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride, MODEL_AT)
{
    model::ReduceEachBlock<ReduceType::MAX>(dst, src, repeats, mask, dstStride, blockStride, repeatStride, at);
}

template <typename T>
void BlockReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride, MODEL_AT)
{
    model::ReduceEachBlock<ReduceType::SUM>(dst, src, repeats, mask, dstStride, blockStride, repeatStride, at);
}

}  // namespace AscendC
