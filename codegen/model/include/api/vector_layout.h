// dav-2201: the calls that fill a LocalTensor, or move its elements to other places.
#pragma once

#include "queue.h"
#include "vector_math.h"

namespace model {

template <typename T>
void DuplicateRepeats(const Repeats& walk, const Operand& dst, T value)
{
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Duplicate does not support this element type on dav-2201");
    RunRepeats(walk, FILLING, dst, nullptr, nullptr, false, [=](Lanes& result, auto&, auto&, int64_t) {
        for (int lane = 0; lane < LANES_OF<T>; ++lane) {
            Write(result.data + lane * sizeof(T), value);
        }
    });
}

}  // namespace model

namespace AscendC {

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& value, int32_t count, MODEL_AT)
{
    model::DuplicateRepeats(model::Repeats::Counted(count, model::LANES_OF<T>, at), {dst, at}, value);
}

template <typename T, typename Mask>
void Duplicate(const LocalTensor<T>& dst, const T& value, Mask mask, int64_t repeats, uint16_t blockStride,
               int64_t repeatStride, MODEL_AT)
{
    model::CheckRange(at, "dstRepeatStride", repeatStride, 0, 255);
    model::DuplicateRepeats(model::Repeats::Masked(mask, repeats, model::LANES_OF<T>, at),
                            {dst, at, blockStride, int(repeatStride)}, value);
}

// This is no instruction. The scalar pipe writes the first block, and waits for nothing before it does. Each further
// block of the first repeat, and then each further repeat, is an Adds to the one before.
template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& first, uint32_t count, MODEL_AT)
{
    MODEL_TAKES(CreateVecIndex, half, float, int16_t, int32_t);
    constexpr uint32_t PER_BLOCK = model::BLOCK / sizeof(T);
    dst.Locate(model::BLOCK, at);
    for (uint32_t index = 0; index < std::min(count, PER_BLOCK); ++index) {
        dst.SetValue(index, T(first + index), at);
    }
    const TEventID id = GetTPipePtr()->FetchEventID(HardEvent::S_V);
    SetFlag<HardEvent::S_V>(id, at);
    WaitFlag<HardEvent::S_V>(id, at);
    for (uint32_t done = PER_BLOCK, step = 0; done < count; done += step) {
        step = done < model::LANES_OF<T> ? PER_BLOCK : model::LANES_OF<T>;
        Adds(dst[done], dst[done - step], T(step), std::min(count - done, step), at);
        PipeBarrier<PIPE_V>();
    }
}

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

// Each repeat fills 8 blocks, one from each of 8 elements.
template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats, const BrcbRepeatParams& p, MODEL_AT)
{
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Brcb does not support this element type on dav-2201");
    const model::Operand source(src, at);
    const auto walk = model::Repeats::Masked(model::LANES_OF<T>, repeats, model::LANES_OF<T>, at);
    model::RunRepeats(walk, model::BROADCAST, {dst, at, p.dstBlkStride, p.dstRepStride}, nullptr, nullptr, false,
                      [&](model::Lanes& result, auto&, auto&, int64_t first) {
                          for (int lane = 0; lane < model::LANES_OF<T>; ++lane) {
                              model::Fetch(source, (first + lane) * sizeof(T) / model::BLOCK * sizeof(T), result, lane);
                          }
                      });
}

// Offsets count bytes.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count, MODEL_AT)
{
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Gather does not support this element type on dav-2201");
    // The call narrows its count of whole repeats to 8 bits, and past that would gather too little.
    model::CheckRange(at, "the element count of Gather", count, 0, 256 * model::LANES_OF<T> - 1);
    const model::Operand source(src, at), table(offsets, at);
    model::RunRepeats(model::Repeats::Counted(count, model::LANES_OF<T>, at), model::GATHERING<T>, {dst, at}, nullptr,
                      nullptr, false, [&](model::Lanes& result, auto&, auto&, int64_t first) {
                          model::Lanes offset;
                          for (int lane = 0; lane < model::LANES_OF<T> && first + lane < count; ++lane) {
                              model::Fetch(table, (first + lane) * sizeof(uint32_t), offset, 0);
                              model::RequireClean(offset.poison, 1, "an index", at);
                              model::Fetch(source, int64_t(base) + offset.Get<uint32_t>(0), result, lane);
                          }
                      });
}

}  // namespace AscendC
