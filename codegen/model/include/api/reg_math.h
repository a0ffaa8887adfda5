// dav-3510: arithmetic on registers.
#pragma once

#include "reg_types.h"

namespace model {

using AscendC::Reg::MaskMergeMode;

template <typename T>
constexpr bool HAS_ARITHMETIC = ONE_OF<T, float, half, bfloat16_t, int16_t, uint16_t, int32_t, uint32_t>;

// The published rates are 16 elements a cycle for Exp, Ln and Div, and half a vector for integer sums and products.
constexpr Cost SIGN{Unit::ARITHMETIC, 2}, CHOICE{Unit::ARITHMETIC, 3}, BROADCAST{Unit::ARITHMETIC, 8};
template <typename T, uint8_t LATENCY>
constexpr Cost COMPUTING{Unit::ARITHMETIC, LATENCY, std::is_integral_v<T> ? 2 : 1};
template <typename T>
constexpr Cost SUM = COMPUTING<T, 4>;
template <typename T>
constexpr Cost PRODUCT = COMPUTING<T, 5>;
template <typename To>
constexpr Cost CONVERSION = COMPUTING<To, 5>;
template <typename T, uint8_t FP32_LATENCY>
constexpr Cost ITERATING{Unit::EXP_DIV, FP32_LATENCY + (sizeof(T) == 2 ? 5 : 0), VECTOR / sizeof(T) / 16};
template <typename T>
constexpr Cost EXPONENTIAL = ITERATING<T, 13>;
template <typename T>
constexpr Cost QUOTIENT = ITERATING<T, 14>;
template <typename T>
constexpr Cost LOGARITHM = ITERATING<T, 15>;
// Only the latency of a sum is published. A maximum is taken to have the same.
template <typename T>
constexpr Cost ACROSS_LANES{Unit::REDUCTION, std::is_integral_v<T> ? 13
                                             : sizeof(T) == 2      ? 21
                                                                   : 19};

// dst = operation(a, b) in each enabled lane. The others become zero, or with MERGING stay as they are.
template <typename T, MaskMergeMode MODE, typename Operation>
[[gnu::noinline]] void Lanewise(Register& dst, const Register& a, const Register& b, const Register& mask, Cost cost,
                                Where at, Operation operation)
{
    static_assert(HAS_ARITHMETIC<T> && MODE != MaskMergeMode::UNKNOWN, "unsupported element type or mask mode");
    if constexpr (MODE == MaskMergeMode::MERGING) {  // the instruction that zeroes, and then a move
        Register zeroed;
        Instruct(at, cost, &zeroed, &a, &b, &mask);
        Instruct(at, CHOICE, &dst, &zeroed, &dst, &mask);
    } else {
        Instruct(at, cost, &dst, &a, &b, &mask);
    }
    if (SKIPS_DATA) {
        return;
    }
    const bool saturate = std::is_same_v<T, half> && core->Saturates();
    SpreadPoison<sizeof(T)>(dst.poison, a.poison, b.poison, mask, MODE == MaskMergeMode::MERGING);
    for (int byte = 0; byte < VECTOR; byte += sizeof(T)) {
        if (mask.data[byte]) {
            const Wide<T> first = Read<T>(a.data + byte), second = Read<T>(b.data + byte);
            Write(dst.data + byte, Convert<T>(operation(first, second), saturate));
        } else if (MODE == MaskMergeMode::ZEROING) {
            Write(dst.data + byte, Unsigned<sizeof(T)>(0));
        }
    }
    dst.sources = a.sources | b.sources | mask.sources | (MODE == MaskMergeMode::MERGING ? dst.sources : 0);
}

template <typename T>
[[gnu::noinline]] Register Splat(T value, Poison poison = 0)
{
    Register result;
    for (int lane = 0; lane < int(VECTOR / sizeof(T)); ++lane) {
        result.Set(lane, value, poison);
    }
    return result;
}

// Copies bits, so that a NaN keeps its pattern.
template <typename T>
[[gnu::noinline]] void Choose(Register& dst, const Register& ifSet, const Register& ifClear, const Register& mask,
                              Where at, Cost cost = CHOICE)
{
    if (!Instruct(at, cost, &dst, &ifSet, &ifClear, &mask)) {
        return;
    }
    for (int lane = 0; lane < int(VECTOR / sizeof(T)); ++lane) {
        const Register& chosen = mask.data[lane * sizeof(T)] ? ifSet : ifClear;
        dst.Set(lane, chosen.Get<T>(lane), std::max(chosen.PoisonOf<T>(lane), mask.poison[lane * sizeof(T)]));
    }
    dst.sources = ifSet.sources | ifClear.sources | mask.sources;
}

template <typename T>
[[gnu::noinline]] void CompareLanes(Register& dst, CMPMODE mode, const Register& a, const Register& b,
                                    const Register mask, Where at)
{
    if (!Instruct(at, CHOICE, &dst, &a, &b, &mask)) {
        return;
    }
    dst.Fill(0);
    for (int lane = 0, bit = 0; bit < VECTOR; ++lane, bit += sizeof(T)) {
        dst.data[bit] = mask.data[bit] && Holds<Wide<T>>(mode, a.Get<T>(lane), b.Get<T>(lane));
        dst.poison[bit] =
            mask.data[bit] ? std::max({a.PoisonOf<T>(lane), b.PoisonOf<T>(lane), mask.poison[bit]}) : mask.poison[bit];
    }
    dst.sources = a.sources | b.sources | mask.sources;
}

}  // namespace model

namespace AscendC::Reg {

#define MODEL_BINARY(Name, COST, SUPPORTED, EXPRESSION)                                                              \
    template <typename T = DefaultType, MaskMergeMode MODE = MaskMergeMode::ZEROING, typename U>                     \
    void Name(U& dst, U& src0, U& src1, MaskReg& mask, MODEL_AT)                                                     \
    {                                                                                                                \
        using E = model::ElementOf<T, U>;                                                                            \
        static_assert(SUPPORTED, #Name " does not support this element type or mask mode");                          \
        model::Lanewise<E, MODE>(dst, src0, src1, mask, model::COST, at, [](auto a, auto b) { return EXPRESSION; }); \
    }
#define MODEL_ZEROING (MODE == MaskMergeMode::ZEROING)
#define MODEL_IS(...) (model::ONE_OF<E, __VA_ARGS__>)

MODEL_BINARY(Add, SUM<E>, true, a + b)
MODEL_BINARY(Max, CHOICE, true, model::Larger(a, b))
MODEL_BINARY(Min, CHOICE, true, model::Smaller(a, b))
MODEL_BINARY(Sub, SUM<E>, MODEL_ZEROING, a - b)
MODEL_BINARY(Mul, PRODUCT<E>, MODEL_ZEROING, a* b)
MODEL_BINARY(Div, QUOTIENT<E>, MODEL_ZEROING && !MODEL_IS(bfloat16_t),
             std::is_integral_v<E>&& b == 0
                 ? -1
                 : model::FlushSubnormal<E>(model::FlushSubnormal<E>(a) / model::FlushSubnormal<E>(b)))

#define MODEL_UNARY(Name, COST, SUPPORTED, EXPRESSION)                                                           \
    template <typename T = DefaultType, MaskMergeMode MODE = MaskMergeMode::ZEROING, typename U>                 \
    void Name(U& dst, U& src, MaskReg& mask, MODEL_AT)                                                           \
    {                                                                                                            \
        using E = model::ElementOf<T, U>;                                                                        \
        static_assert(MODEL_ZEROING && SUPPORTED, #Name " does not support this element type or mask mode");     \
        model::Lanewise<E, MODE>(dst, src, src, mask, model::COST, at, [](auto a, auto) { return EXPRESSION; }); \
    }

MODEL_UNARY(Exp, EXPONENTIAL<E>, MODEL_IS(float, half), model::FlushSubnormal<E>(std::exp(a)))
MODEL_UNARY(Ln, LOGARITHM<E>, MODEL_IS(float, half), std::log(model::FlushSubnormal<E>(a)))
MODEL_UNARY(Log, LOGARITHM<E>, MODEL_IS(float, half), std::log(model::FlushSubnormal<E>(a)))
MODEL_UNARY(Sqrt, QUOTIENT<E>, MODEL_IS(float, half), std::sqrt(model::FlushSubnormal<E>(a)))
MODEL_UNARY(Abs, SIGN, MODEL_IS(float, half), std::fabs(a))
MODEL_UNARY(Neg, SIGN, MODEL_IS(float, half), -a)
MODEL_UNARY(Relu, SIGN, MODEL_IS(float, half), model::Larger(a, 0.0f))

#define MODEL_WITH_SCALAR(Name, Binary, SUPPORTED)                             \
    template <typename T = DefaultType, typename S, typename U>                \
    void Name(U& dst, U& src, S scalar, MaskReg& mask, MODEL_AT)               \
    {                                                                          \
        using E = model::ElementOf<T, U>;                                      \
        static_assert(SUPPORTED, #Name " does not support this element type"); \
        U operand;                                                             \
        operand = model::Splat(E(scalar));                                     \
        Binary(dst, src, operand, mask, at);                                   \
    }

MODEL_WITH_SCALAR(Adds, Add, true)
MODEL_WITH_SCALAR(Muls, Mul, !MODEL_IS(bfloat16_t))
MODEL_WITH_SCALAR(Maxs, Max, true)
MODEL_WITH_SCALAR(Mins, Min, true)

// dst += src0 * src1, rounded once.
template <typename T = DefaultType, typename U>
[[gnu::noinline]] void MulAddDst(U& dst, U& src0, U& src1, MaskReg& mask, MODEL_AT)
{
    static_assert(std::is_same_v<model::ElementOf<T, U>, float>, "MulAddDst is modelled for float only");
    if (!model::Instruct(at, model::COMPUTING<float, 6>, &dst, &dst, &src0, &src1)) {
        return;
    }
    for (int lane = 0, bit = 0; lane < U::LANES; ++lane, bit += sizeof(float)) {
        const auto value = [lane](const U& source) { return source.template Get<float>(lane); };
        const auto poison = [lane](const U& source) { return source.template PoisonOf<float>(lane); };
        if (mask.data[bit]) {
            dst.Set(lane, std::fma(value(src0), value(src1), value(dst)),
                    std::max({poison(src0), poison(src1), poison(dst), mask.poison[bit]}));
        } else {
            dst.Set(lane, 0.0f, mask.poison[bit]);
        }
    }
    dst.sources |= src0.sources | src1.sources | mask.sources;
}

template <typename T = DefaultType, typename U>
void ExpSub(U& dst, U& src0, U& src1, MaskReg& mask, MODEL_AT)
{
    static_assert(std::is_same_v<model::ElementOf<T, U>, float>, "ExpSub is modelled for float only");
    const bool byTable = model::platform.otherReading;
    model::Lanewise<float, MaskMergeMode::ZEROING>(
        dst, src0, src1, mask, model::EXPONENTIAL<float>, at, [byTable](float a, float b) {
            const bool listedAsZero = byTable && std::isinf(a) && (a < 0 ? b == b : b < INFINITY);
            return listedAsZero ? 0.0f : model::FlushSubnormal<float>(std::exp(a - b));
        });
}

template <typename T = DefaultType, typename U>
void Select(U& dst, U& ifSet, U& ifClear, MaskReg& mask, MODEL_AT)
{
    model::Choose<model::ElementOf<T, U>>(dst, ifSet, ifClear, mask, at);
}

template <typename T = DefaultType, MaskMergeMode MODE = MaskMergeMode::ZEROING, typename S, typename U>
void Duplicate(U& dst, S scalar, MaskReg& mask, MODEL_AT)
{
    using E = model::ElementOf<T, U>;
    model::Register value;
    if constexpr (std::is_same_v<S, U>) {  // lane 0 of a register
        value = model::Splat(scalar.template Get<E>(0), scalar.template PoisonOf<E>(0));
        value.sources = scalar.sources;
        value.madeBy = scalar.madeBy;
    } else {
        value = model::Splat(E(scalar));
    }
    model::Choose<E>(dst, value, MODE == MaskMergeMode::MERGING ? model::Register(dst) : model::Splat(E(0)), mask, at,
                     model::BROADCAST);
}

template <typename T = DefaultType, typename S, typename U>
void Duplicate(U& dst, S scalar, MODEL_AT)
{
    MaskReg all(model::VECTOR, 1);
    Duplicate<T>(dst, model::ElementOf<T, U>(scalar), all, at);
}

template <typename T = DefaultType, typename S, typename U>
void Arange(U& dst, S first, MODEL_AT)
{
    using E = model::ElementOf<T, U>;
    static_assert(MODEL_IS(int16_t, int32_t, half, float), "Arange does not support this element type");
    Duplicate(dst, first, at);
    for (int lane = 0; lane < U::LANES; ++lane) {
        dst.Set(lane, E(E(first) + lane), 0);
    }
}

template <typename T = DefaultType, CMPMODE MODE = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& src0, U& src1, MaskReg& mask, MODEL_AT)
{
    model::CompareLanes<model::ElementOf<T, U>>(dst, MODE, src0, src1, mask, at);
}

template <typename T = DefaultType, CMPMODE MODE = CMPMODE::EQ, typename U, typename S>
void Compares(MaskReg& dst, U& src, S scalar, MaskReg& mask, MODEL_AT)
{
    using E = model::ElementOf<T, U>;
    model::CompareLanes<E>(dst, MODE, src, model::Splat(E(scalar)), mask, at);
}

using AscendC::ReduceType;

// The result is in lane 0. MAX and MIN put the bits of its index in lane 1.
template <ReduceType TYPE = ReduceType::SUM, typename T = DefaultType, typename U>
[[gnu::noinline]] void Reduce(U& dst, U src, MaskReg mask, MODEL_AT)
{
    using E = model::ElementOf<T, U>;
    static_assert(MODEL_IS(float, half, int32_t, uint32_t), "Reduce does not support this element type");
    if (!model::Instruct(at, model::ACROSS_LANES<E>, &dst, &src, &mask)) {
        return;
    }
    model::Wide<E> lanes[U::LANES];
    model::Poison poison = model::Worst(mask.poison, model::VECTOR);
    for (int lane = 0; lane < U::LANES; ++lane) {
        const bool on = mask.data[lane * sizeof(E)];
        lanes[lane] =
            on ? model::Wide<E>(src.template Get<E>(lane)) : model::Neutral<E>(TYPE, model::platform.otherReading);
        poison = on ? std::max(poison, src.template PoisonOf<E>(lane)) : poison;
    }
    const E result = model::ReduceLanes<E>(TYPE, lanes, U::LANES, model::core->Saturates());
    dst.Fill(0);
    dst.Set(0, result, poison);
    dst.sources = src.sources | mask.sources;
    for (int lane = U::LANES - 1; TYPE != ReduceType::SUM && lane >= 0; --lane) {
        if (mask.data[lane * sizeof(E)] && src.template Get<E>(lane) == result) {
            dst.Set(1, model::Unsigned<sizeof(E)>(lane), poison);
        }
    }
}

// Other names for Reduce.
#define MODEL_REDUCTION(Name, TYPE)                      \
    template <typename T = DefaultType, typename U>      \
    void Name(U& dst, U src, MaskReg mask, MODEL_AT)     \
    {                                                    \
        Reduce<ReduceType::TYPE, T>(dst, src, mask, at); \
    }

MODEL_REDUCTION(ReduceSum, SUM)
MODEL_REDUCTION(ReduceMax, MAX)
MODEL_REDUCTION(ReduceMin, MIN)

// Lanes that are masked off keep what they had.
template <typename T = DefaultType, typename U>
void Move(U& dst, U& src, MaskReg mask, MODEL_AT)
{
    model::Choose<model::ElementOf<T, U>>(dst, src, model::Register(dst), mask, at);
}

template <typename T = DefaultType, typename U>
void Move(U& dst, U& src, MODEL_AT)
{
    Move<T>(dst, src, MaskReg(model::VECTOR, 1), at);
}

enum class RegLayout { UNKNOWN = -1, ZERO, ONE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};

template <typename To, typename From, const CastTrait& TRAIT>
void Cast(RegTensor<int32_t>& dst, RegTensor<float>& src, MaskReg& mask, MODEL_AT)
{
    constexpr RoundMode ROUND = TRAIT.roundMode;
    static_assert(std::is_same_v<To, int32_t> && std::is_same_v<From, float>, "the types differ from the registers'");
    static_assert(TRAIT.layoutMode == RegLayout::UNKNOWN && TRAIT.satMode != SatMode::UNKNOWN &&
                      TRAIT.mrgMode == MaskMergeMode::ZEROING && ROUND >= RoundMode::CAST_RINT &&
                      ROUND <= RoundMode::CAST_TRUNC,
                  "a Cast trait from float to int32_t needs no layout, a saturation mode, ZEROING and a rounding mode");
    model::Lanewise<int32_t, MaskMergeMode::ZEROING>(
        dst, src, src, mask, model::CONVERSION<int32_t>, at, [at](int32_t bits, int32_t) {
            const float value = model::Read<float>(reinterpret_cast<const uint8_t*>(&bits));
            if (TRAIT.satMode == SatMode::NO_SAT && !(std::fabs(value) < 0x1p31f)) {
                model::Fault(at, "not-modelled", "a Cast that overflows int32_t is modelled with SatMode::SAT only");
            }
            return model::Convert<int32_t>(value, true, ROUND);
        });
}

// From a float to a type of the other width. The 16-bit one lies in the even (ZERO) or odd (ONE) lanes.
template <typename To, typename From, const CastTrait& TRAIT>
[[gnu::noinline]] void Cast(RegTensor<To>& dst, RegTensor<From>& src, MaskReg& mask, MODEL_AT)
{
    constexpr bool NARROWS = std::is_same_v<From, float> && model::ONE_OF<To, half, bfloat16_t, int16_t>;
    constexpr RoundMode ROUND = TRAIT.roundMode;
    static_assert(NARROWS || (model::IS_FLOAT16<From> && model::ONE_OF<To, float, int32_t>),
                  "this pair of Cast types is not modelled");
    static_assert(TRAIT.layoutMode != RegLayout::UNKNOWN && TRAIT.mrgMode == MaskMergeMode::ZEROING,
                  "this Cast trait needs a layout, and ZEROING");
    static_assert(
        !NARROWS || (TRAIT.satMode != SatMode::UNKNOWN && ROUND != RoundMode::UNKNOWN && ROUND != RoundMode::CAST_NONE),
        "a narrowing Cast trait needs a saturation mode and a rounding mode");
    static_assert(ROUND != RoundMode::CAST_ODD || std::is_same_v<To, half>,
                  "a Cast trait takes CAST_ODD only from float to half");
    if (!model::Instruct(at, model::CONVERSION<To>, &dst, &src, &mask)) {
        return;
    }
    const bool byCtrl = model::core->control >> model::SATURATION_BY_CTRL & 1;
    const bool saturate = byCtrl ? model::core->Saturates() : TRAIT.satMode == SatMode::SAT;
    model::Register result;
    result.Fill(0);
    model::Poison poison[model::VECTOR];
    model::SpreadPoison<sizeof(From)>(poison, src.poison, src.poison, mask, false);
    for (int wide = 0; wide < RegTensor<float>::LANES; ++wide) {
        const int narrow = 2 * wide + int(TRAIT.layoutMode), from = NARROWS ? wide : narrow, bit = from * sizeof(From);
        if (mask.data[bit]) {
            result.Set(NARROWS ? narrow : wide, model::Convert<To>(src.template Get<From>(from), saturate, ROUND),
                       poison[bit]);
        } else if (poison[bit] != 0) {
            result.Set(NARROWS ? narrow : wide, To(0), poison[bit]);
        }
    }
    result.sources = src.sources | mask.sources;
    result.madeBy = dst.madeBy;
    dst = result;
}

#undef MODEL_BINARY
#undef MODEL_UNARY
#undef MODEL_WITH_SCALAR
#undef MODEL_REDUCTION
#undef MODEL_ZEROING
#undef MODEL_IS

}  // namespace AscendC::Reg
