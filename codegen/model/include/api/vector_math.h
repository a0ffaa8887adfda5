// dav-2201: arithmetic and casts on a LocalTensor. Subnormals are kept.
#pragma once

#include "vector_repeats.h"

namespace model {

// dst = operation(src0, src1) on each lane.
template <typename T, typename Operation>
void Elementwise(const Repeats& walk, Cost cost, const Operand& dst, const Operand* src0, const Operand* src1,
                 bool mayAccumulate, Operation operation)
{
    RunRepeats(walk, cost, dst, src0, src1, mayAccumulate, [=](Lanes& result, const Lanes& a, const Lanes& b, int64_t) {
        for (int lane = 0; lane < LANES_OF<T>; ++lane) {
            Write(result.data + lane * sizeof(T),
                  Convert<T>(operation(Wide<T>(a.Get<T>(lane)), Wide<T>(b.Get<T>(lane))), core->Saturates()));
        }
    });
}

// Only an instruction of the arithmetic unit may accumulate into its second source.
template <typename T, typename Operation>
void Binary(const Repeats& walk, Cost cost, const Operand& dst, const Operand& src0, const Operand& src1,
            Operation operation)
{
    Elementwise<T>(walk, cost, dst, &src0, &src1, cost.unit == Unit::ARITHMETIC, operation);
}

}  // namespace model

namespace AscendC {

struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1, dstRepStride = 8, src0RepStride = 8,
            src1RepStride = 8;
};

#define MODEL_BINARY(Name, COST, EXPRESSION, ...)                                                                    \
    template <typename T>                                                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,      \
              MODEL_AT)                                                                                              \
    {                                                                                                                \
        MODEL_TAKES(Name, __VA_ARGS__);                                                                              \
        model::Binary<T>(model::Repeats::Counted(count, model::LANES_OF<T>, at), model::COST, {dst, at}, {src0, at}, \
                         {src1, at}, [](auto a, auto b) { return EXPRESSION; });                                     \
    }                                                                                                                \
    template <typename T, typename Mask>                                                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, Mask mask,          \
              int64_t repeats, const BinaryRepeatParams& p, MODEL_AT)                                                \
    {                                                                                                                \
        MODEL_TAKES(Name, __VA_ARGS__);                                                                              \
        model::Binary<T>(model::Repeats::Masked(mask, repeats, model::LANES_OF<T>, at), model::COST,                 \
                         {dst, at, p.dstBlkStride, p.dstRepStride}, {src0, at, p.src0BlkStride, p.src0RepStride},    \
                         {src1, at, p.src1BlkStride, p.src1RepStride}, [](auto a, auto b) { return EXPRESSION; });   \
    }

MODEL_BINARY(Add, SUM, a + b, half, float, int16_t, int32_t)
MODEL_BINARY(Sub, SUM, a - b, half, float, int16_t, int32_t)
MODEL_BINARY(Mul, PRODUCT, a* b, half, float, int16_t, int32_t)
MODEL_BINARY(Max, CHOICE, model::Larger(a, b), half, float, int16_t, int32_t)
MODEL_BINARY(Min, CHOICE, model::Smaller(a, b), half, float, int16_t, int32_t)
MODEL_BINARY(Div, QUOTIENT, a / b, half, float)

#define MODEL_UNARY(Name, COST, PARAMETER, EXPRESSION, ...)                                                            \
    template <typename T>                                                                                              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, PARAMETER int32_t count, MODEL_AT)                 \
    {                                                                                                                  \
        MODEL_TAKES(Name, __VA_ARGS__);                                                                                \
        const model::Operand source(src, at);                                                                          \
        model::Elementwise<T>(model::Repeats::Counted(count, model::LANES_OF<T>, at), model::COST, {dst, at}, &source, \
                              nullptr, false, [=](auto a, auto) { return EXPRESSION; });                               \
    }
#define MODEL_SCALAR const T &scalar,

MODEL_UNARY(Exp, EXPONENTIAL<T>, , std::exp(a), half, float)
MODEL_UNARY(Ln, EXPONENTIAL<T>, , std::log(a), half, float)
MODEL_UNARY(Sqrt, EXPONENTIAL<T>, , std::sqrt(a), half, float)
MODEL_UNARY(Abs, CHOICE, , std::fabs(a), half, float)
MODEL_UNARY(Relu, CHOICE, , model::Larger(a, 0.0f), half, float)
MODEL_UNARY(Adds, SUM, MODEL_SCALAR, a + scalar, half, float, int16_t, int32_t)
MODEL_UNARY(Muls, PRODUCT, MODEL_SCALAR, a* scalar, half, float, int16_t, int32_t)
MODEL_UNARY(Maxs, CHOICE, MODEL_SCALAR, model::Larger<decltype(a)>(a, scalar), half, float, int16_t, int32_t)
MODEL_UNARY(Mins, CHOICE, MODEL_SCALAR, model::Smaller<decltype(a)>(a, scalar), half, float, int16_t, int32_t)

#undef MODEL_BINARY
#undef MODEL_UNARY
#undef MODEL_SCALAR

template <typename T, typename From>
void Cast(const LocalTensor<T>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count, MODEL_AT)
{
    constexpr bool FROM_BYTES = std::is_same_v<T, half> && std::is_same_v<From, uint8_t>;
    constexpr bool WIDENS = FROM_BYTES || (std::is_same_v<T, float> && model::IS_FLOAT16<From>) ||
                            (std::is_same_v<T, int64_t> && std::is_same_v<From, int32_t>);
    constexpr bool FROM_INTEGER = std::is_same_v<T, float> && model::ONE_OF<From, int32_t, int64_t>;
    constexpr int LANES = std::min(model::LANES_OF<T>, model::LANES_OF<From>);
    static_assert(WIDENS || (std::is_same_v<From, float> && model::ONE_OF<T, half, bfloat16_t, int32_t>) ||
                      (std::is_same_v<From, half> && std::is_same_v<T, int32_t>) || FROM_INTEGER,
                  "this pair of Cast types is not supported, or not modelled");
    const bool rounds = mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_TRUNC;
    if (WIDENS ? mode != RoundMode::CAST_NONE : !rounds && !(std::is_same_v<T, half> && mode != RoundMode::UNKNOWN)) {
        model::Fault(at, "cast-mode", "the chip has no such rounding mode for this pair of types");
    }
    if (FROM_INTEGER && mode != RoundMode::CAST_RINT) {
        model::Fault(at, "not-modelled", "a Cast from an integer is modelled with CAST_RINT only");
    }
    const model::Operand source(src, at);
    model::RunRepeats(model::Repeats::Counted(count, LANES, at), model::CONVERSION, {dst, at}, &source, nullptr, false,
                      [=](model::Lanes& result, const model::Lanes& a, auto&, int64_t) {
                          for (int lane = 0; lane < LANES; ++lane) {
                              model::Write(result.data + lane * sizeof(T),
                                           model::Convert<T>(a.Get<From>(lane), model::core->Saturates(), mode));
                          }
                      });
}

}  // namespace AscendC
