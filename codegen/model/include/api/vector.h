// dav-2201: the LocalTensor vector calls. Subnormals are kept.
#pragma once

#include "queue.h"
#include "vector_repeats.h"

namespace AscendC {

struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1, dstRepStride = 8, src0RepStride = 8,
            src1RepStride = 8;
};

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

#define MODEL_LANES int(model::VECTOR / sizeof(T))
#define MODEL_TAKES(Name, ...) \
    static_assert(model::ONE_OF<T, __VA_ARGS__>, #Name " does not support this element type on dav-2201")

#define MODEL_BINARY(Name, COST, EXPRESSION, ...)                                                                 \
    template <typename T>                                                                                         \
    void Name##Repeats(const model::Repeats& walk, const model::Operand& dst, const model::Operand& src0,         \
                       const model::Operand& src1)                                                                \
    {                                                                                                             \
        MODEL_TAKES(Name, __VA_ARGS__);                                                                           \
        model::Elementwise<T>(walk, model::COST, dst, &src0, &src1, model::COST.unit == model::Unit::ARITHMETIC,  \
                              [](auto a, auto b) { return EXPRESSION; });                                         \
    }                                                                                                             \
    template <typename T>                                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,   \
              MODEL_AT)                                                                                           \
    {                                                                                                             \
        Name##Repeats<T>(model::Repeats::Counted(count, MODEL_LANES, at), {dst, at}, {src0, at}, {src1, at});     \
    }                                                                                                             \
    template <typename T, typename Mask>                                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, Mask mask,       \
              int64_t repeats, const BinaryRepeatParams& p, MODEL_AT)                                             \
    {                                                                                                             \
        Name##Repeats<T>(model::Repeats::Masked(mask, repeats, MODEL_LANES, at),                                  \
                         {dst, at, p.dstBlkStride, p.dstRepStride}, {src0, at, p.src0BlkStride, p.src0RepStride}, \
                         {src1, at, p.src1BlkStride, p.src1RepStride});                                           \
    }

MODEL_BINARY(Add, ONE_CYCLE, a + b, half, float, int16_t, int32_t)
MODEL_BINARY(Sub, ONE_CYCLE, a - b, half, float, int16_t, int32_t)
MODEL_BINARY(Mul, ONE_CYCLE, a* b, half, float, int16_t, int32_t)
MODEL_BINARY(Max, ONE_CYCLE, model::Larger(a, b), half, float, int16_t, int32_t)
MODEL_BINARY(Min, ONE_CYCLE, model::Smaller(a, b), half, float, int16_t, int32_t)
MODEL_BINARY(Div, EXP_OR_DIV<T>, a / b, half, float)

#define MODEL_UNARY(Name, COST, PARAMETER, EXPRESSION, ...)                                                     \
    template <typename T>                                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, PARAMETER int32_t count, MODEL_AT)          \
    {                                                                                                           \
        MODEL_TAKES(Name, __VA_ARGS__);                                                                         \
        const model::Operand source(src, at);                                                                   \
        model::Elementwise<T>(model::Repeats::Counted(count, MODEL_LANES, at), model::COST, {dst, at}, &source, \
                              nullptr, false, [=](auto a, auto) { return EXPRESSION; });                        \
    }
#define MODEL_SCALAR const T &scalar,

MODEL_UNARY(Exp, EXP_OR_DIV<T>, , std::exp(a), half, float)
MODEL_UNARY(Ln, EXP_OR_DIV<T>, , std::log(a), half, float)
MODEL_UNARY(Sqrt, EXP_OR_DIV<T>, , std::sqrt(a), half, float)
MODEL_UNARY(Abs, ONE_CYCLE, , std::fabs(a), half, float)
MODEL_UNARY(Relu, ONE_CYCLE, , model::Larger(a, 0.0f), half, float)
MODEL_UNARY(Adds, ONE_CYCLE, MODEL_SCALAR, a + scalar, half, float, int16_t, int32_t)
MODEL_UNARY(Muls, ONE_CYCLE, MODEL_SCALAR, a* scalar, half, float, int16_t, int32_t)
MODEL_UNARY(Maxs, ONE_CYCLE, MODEL_SCALAR, model::Larger<decltype(a)>(a, scalar), half, float, int16_t, int32_t)
MODEL_UNARY(Mins, ONE_CYCLE, MODEL_SCALAR, model::Smaller<decltype(a)>(a, scalar), half, float, int16_t, int32_t)

template <typename T>
void DuplicateRepeats(const model::Repeats& walk, const model::Operand& dst, T value)
{
    static_assert(sizeof(T) > 1, "Duplicate does not support this element type on dav-2201");
    model::RunRepeats(walk, model::ONE_CYCLE, dst, nullptr, nullptr, false,
                      [=](model::Lanes& result, auto&, auto&, int64_t) {
                          for (int lane = 0; lane < MODEL_LANES; ++lane) {
                              model::Write(result.data + lane * sizeof(T), value);
                          }
                      });
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& value, int32_t count, MODEL_AT)
{
    DuplicateRepeats(model::Repeats::Counted(count, MODEL_LANES, at), {dst, at}, value);
}

template <typename T, typename Mask>
void Duplicate(const LocalTensor<T>& dst, const T& value, Mask mask, int64_t repeats, uint16_t blockStride,
               int64_t repeatStride, MODEL_AT)
{
    model::CheckRange(at, "dstRepeatStride", repeatStride, 0, 255);
    DuplicateRepeats(model::Repeats::Masked(mask, repeats, MODEL_LANES, at), {dst, at, blockStride, int(repeatStride)},
                     value);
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
        step = done < MODEL_LANES ? PER_BLOCK : MODEL_LANES;
        Adds(dst[done], dst[done - step], T(step), std::min(count - done, step), at);
        PipeBarrier<PIPE_V>();
    }
}

template <typename T, typename From>
void Cast(const LocalTensor<T>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count, MODEL_AT)
{
    constexpr bool FROM_BYTES = std::is_same_v<T, half> && std::is_same_v<From, uint8_t>;
    constexpr bool WIDENS = FROM_BYTES || (std::is_same_v<T, float> && model::IS_FLOAT16<From>);
    constexpr int LANES = FROM_BYTES ? 128 : 64;
    static_assert(WIDENS || (std::is_same_v<From, float> && model::ONE_OF<T, half, bfloat16_t, int32_t>) ||
                      (std::is_same_v<From, half> && std::is_same_v<T, int32_t>) ||
                      (std::is_same_v<From, int32_t> && std::is_same_v<T, float>),
                  "this pair of Cast types is not supported, or not modelled");
    const bool rounds = mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_TRUNC;
    if (WIDENS ? mode != RoundMode::CAST_NONE : !rounds && !(std::is_same_v<T, half> && mode != RoundMode::UNKNOWN)) {
        model::Fault(at, "cast-mode", "the chip has no such rounding mode for this pair of types");
    }
    if (std::is_same_v<From, int32_t> && mode != RoundMode::CAST_RINT) {
        model::Fault(at, "not-modelled", "a Cast from int32_t is modelled with CAST_RINT only");
    }
    const model::Operand source(src, at);
    model::RunRepeats(model::Repeats::Counted(count, LANES, at), model::ONE_CYCLE, {dst, at}, &source, nullptr, false,
                      [=](model::Lanes& result, const model::Lanes& a, auto&, int64_t) {
                          for (int lane = 0; lane < LANES; ++lane) {
                              model::Write(result.data + lane * sizeof(T),
                                           model::Convert<T>(a.Get<From>(lane), model::core->Saturates(), mode));
                          }
                      });
}

// Each repeat fills 8 blocks, one from each of 8 elements.
template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats, const BrcbRepeatParams& p, MODEL_AT)
{
    static_assert(sizeof(T) > 1, "Brcb does not support this element type on dav-2201");
    const model::Operand source(src, at);
    const auto walk = model::Repeats::Masked(MODEL_LANES, repeats, MODEL_LANES, at);
    model::RunRepeats(walk, model::ONE_CYCLE, {dst, at, p.dstBlkStride, p.dstRepStride}, nullptr, nullptr, false,
                      [&](model::Lanes& result, auto&, auto&, int64_t first) {
                          for (int lane = 0; lane < MODEL_LANES; ++lane) {
                              model::Fetch(source, (first + lane) * sizeof(T) / model::BLOCK * sizeof(T), result, lane);
                          }
                      });
}

// Offsets count bytes.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count, MODEL_AT)
{
    static_assert(sizeof(T) > 1, "Gather does not support this element type on dav-2201");
    // The call narrows its count of whole repeats to 8 bits, and past that would gather too little.
    model::CheckRange(at, "the element count of Gather", count, 0, 256 * MODEL_LANES - 1);
    const model::Operand source(src, at), table(offsets, at);
    model::RunRepeats(model::Repeats::Counted(count, MODEL_LANES, at), model::GATHERING<T>, {dst, at}, nullptr, nullptr,
                      false, [&](model::Lanes& result, auto&, auto&, int64_t first) {
                          model::Lanes offset;
                          for (int lane = 0; lane < MODEL_LANES && first + lane < count; ++lane) {
                              model::Fetch(table, (first + lane) * sizeof(uint32_t), offset, 0);
                              model::RequireClean(offset.poison, 1, "an index", at);
                              model::Fetch(source, int64_t(base) + offset.Get<uint32_t>(0), result, lane);
                          }
                      });
}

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
    const auto walk = model::Repeats::Masked(mask, repeats, MODEL_LANES, at);
    const model::Operand source(src, at, blockStride, repeatStride);
    if (!model::BeginInstruction(model::WHOLE_REDUCTION, repeats)) {
        return;
    }
    for (int repeat = 0; repeat < repeats; ++repeat) {
        model::Lanes lanes = {};
        model::Wide<T> values[MODEL_LANES];
        source.Move(walk, repeat, lanes, false);
        for (int lane = 0; lane < MODEL_LANES; ++lane) {
            values[lane] =
                lane < mask ? float(lanes.Get<T>(lane)) : model::Neutral<T>(TYPE, model::platform.otherReading);
        }
        const model::Place to = dst[repeat * dstStride].Locate(sizeof(T), at);
        model::core->Touch(to, sizeof(T), PIPE_V, true, at);
        model::Write(to.Data(), model::ReduceLanes<T>(TYPE, values, MODEL_LANES, model::core->Saturates()));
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

// One value for each block, so 8 for each repeat. dstStride counts the results of whole repeats. Only a full mask is
// modelled. From CANN 9.1 on these are also called ReduceDataBlock.
template <ReduceType TYPE>
void ReduceEachBlock(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t repeats, int32_t mask,
                     int32_t dstStride, int32_t blockStride, int32_t repeatStride, model::Where at)
{
    if (mask != 64) {
        model::Fault(at, "not-modelled", "a block reduction is modelled with a full mask only");
    }
    for (const int32_t stride : {dstStride, blockStride, repeatStride}) {
        model::CheckRange(at, "a stride", stride, 0, 65535);
    }
    const auto walk = model::Repeats::Masked(mask, repeats, 64, at);
    const model::Operand source(src, at, blockStride, repeatStride);
    if (!model::BeginInstruction({model::Unit::REDUCTION, 1}, repeats)) {
        return;
    }
    for (int repeat = 0; repeat < repeats; ++repeat) {
        model::Lanes lanes = {};
        source.Move(walk, repeat, lanes, false);
        const model::Place to = dst[repeat * dstStride * 8].Locate(model::BLOCK, at);
        model::core->Touch(to, model::BLOCK, PIPE_V, true, at);
        for (int block = 0; block < 8; ++block) {
            float values[8];
            std::memcpy(values, lanes.data + block * model::BLOCK, model::BLOCK);
            model::Write(to.Data() + 4 * block, model::ReduceLanes<float>(TYPE, values, 8, false));
            std::fill_n(to.Poisons() + 4 * block, 4, model::Worst(lanes.poison + 8 * block, 8));
        }
    }
}

template <typename T>
void BlockReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride, MODEL_AT)
{
    ReduceEachBlock<ReduceType::MAX>(dst, src, repeats, mask, dstStride, blockStride, repeatStride, at);
}

template <typename T>
void BlockReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                    int32_t dstStride, int32_t blockStride, int32_t repeatStride, MODEL_AT)
{
    ReduceEachBlock<ReduceType::SUM>(dst, src, repeats, mask, dstStride, blockStride, repeatStride, at);
}

// One bit for each element. Each is compared with its twin in `others`, or else with `scalar`.
template <typename T>
void CompareRepeats(const LocalTensor<uint8_t>& dst, const model::Operand& source, const model::Operand* others,
                    T scalar, CMPMODE mode, uint32_t count, model::Where at)
{
    MODEL_TAKES(Compare, half, float, int32_t);
    if (std::is_integral_v<T> && mode != CMPMODE::EQ) {
        model::Fault(at, "field-range", "this chip compares integers with CMPMODE::EQ only");
    }
    if (count % MODEL_LANES != 0) {
        model::Fault(at, "field-range", "Compares works on whole repeats and would skip the end of %u elements", count);
    }
    const auto walk = model::Repeats::Counted(count, MODEL_LANES, at);
    const model::Place to = dst.Locate(model::BLOCK, at);
    if (!model::BeginInstruction(model::ONE_CYCLE, walk.repeats)) {
        return;
    }
    for (int64_t repeat = 0, byte = 0; repeat < walk.repeats; ++repeat) {
        model::Lanes lanes, twins;
        source.Move(walk, repeat, lanes, false);
        if (others != nullptr) {
            others->Move(walk, repeat, twins, false);
            for (int lane = 0; lane < MODEL_LANES; ++lane) {
                lanes.poison[lane] = std::max(lanes.poison[lane], twins.poison[lane]);
            }
        }
        for (int first = 0; first < MODEL_LANES; first += 8, ++byte) {
            model::core->Touch({to.buffer, to.offset + byte}, 1, PIPE_V, true, at);
            uint8_t bits = 0, poisonedBits = 0;
            for (int bit = 0; bit < 8; ++bit) {
                const T other = others != nullptr ? twins.Get<T>(first + bit) : scalar;
                bits |= model::Holds<model::Wide<T>>(mode, lanes.Get<T>(first + bit), other) << bit;
                poisonedBits |= (lanes.poison[first + bit] != 0) << bit;
            }
            to.Data()[byte] = bits;
            to.Poisons()[byte] = model::Worst(lanes.poison + first, 8);
            to.buffer.cleanBits[to.offset + byte] = ~poisonedBits;
        }
    }
}

template <typename T>
void Compare(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             uint32_t count, MODEL_AT)
{
    const model::Operand others(src1, at);
    CompareRepeats(dst, {src0, at}, &others, T(0), mode, count, at);
}

template <typename T>
void Compares(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
              MODEL_AT)
{
    CompareRepeats(dst, {src, at}, nullptr, scalar, mode, count, at);
}

// The name that Compares had up to CANN 8.5.
template <typename T>
void CompareScalar(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
                   MODEL_AT)
{
    Compares(dst, src, scalar, mode, count, at);
}

// A set bit picks `ifSet`. A clear one picks `ifClear`, or else `scalar`.
template <typename T>
void SelectRepeats(const model::Operand& dst, const LocalTensor<uint8_t>& bits, const model::Operand& ifSet,
                   const model::Operand* ifClear, T scalar, SELMODE mode, uint32_t count, model::Where at)
{
    MODEL_TAKES(Select, half, float);
    if ((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) != (ifClear == nullptr)) {
        model::Fault(at, "field-range", "VSEL_TENSOR_SCALAR_MODE takes a scalar, and the other modes a second tensor");
    }
    const bool reusesBits = mode == SELMODE::VSEL_CMPMASK_SPR;
    if (!reusesBits && model::core->counts.ubBytes > 184 * 1024) {
        model::Fault(at, "ub-exhausted", "this mode of Select needs the last 8 KiB of UB to be left free");
    }
    const model::Place mask = bits.Locate(model::BLOCK, at);
    model::RunRepeats(
        model::Repeats::Counted(count, MODEL_LANES, at), model::ONE_CYCLE, dst, &ifSet, ifClear, false,
        [&](model::Lanes& result, const model::Lanes& a, const model::Lanes& b, int64_t first) {
            for (int lane = 0; lane < MODEL_LANES && first + lane < count; ++lane) {
                const model::Place byte{mask.buffer, mask.offset + ((reusesBits ? 0 : first) + lane) / 8};
                if (lane % 8 == 0) {
                    model::core->Touch(byte, 1, PIPE_V, false, at);
                }
                const bool set = *byte.Data() >> lane % 8 & 1;
                const model::Lanes& chosen = set ? a : b;
                const bool known = *byte.Poisons() == 0 || byte.buffer.cleanBits[byte.offset] >> lane % 8 & 1;
                model::Write(result.data + lane * sizeof(T), set || ifClear != nullptr ? chosen.Get<T>(lane) : scalar);
                result.poison[lane] = std::max(chosen.poison[lane], known ? model::Poison(0) : *byte.Poisons());
            }
        });
    if constexpr (model::RECORDS) {
        model::Recorder::AddPreparation(reusesBits ? 1 : 2);  // they fill the compare-mask register
    }
}

template <typename T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count, MODEL_AT)
{
    const model::Operand ifClear(src1, at);
    SelectRepeats({dst, at}, bits, {src0, at}, &ifClear, T(0), mode, count, at);
}

template <typename T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0, T src1,
            SELMODE mode, uint32_t count, MODEL_AT)
{
    SelectRepeats({dst, at}, bits, {src0, at}, nullptr, src1, mode, count, at);
}

#undef MODEL_LANES
#undef MODEL_TAKES
#undef MODEL_BINARY
#undef MODEL_UNARY
#undef MODEL_SCALAR

}  // namespace AscendC
