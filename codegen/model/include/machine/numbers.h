// The 16-bit floating-point types, and conversions as the chip rounds and saturates them.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace AscendC {
enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    UNKNOWN
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class ReduceType { SUM, MAX, MIN };
}  // namespace AscendC

namespace model {

using AscendC::CMPMODE;
using AscendC::ReduceType;
using AscendC::RoundMode;

template <typename T, typename... Listed>
constexpr bool ONE_OF = (std::is_same_v<T, Listed> || ...);

template <typename T>
T Read(const void* from)
{
    T value;
    std::memcpy(static_cast<void*>(&value), from, sizeof value);
    return value;
}

template <typename T>
void Write(void* to, T value)
{
    std::memcpy(to, &value, sizeof value);
}

// An IEEE format of 16 bits.
template <int FRACTION, int BIAS>
struct Float16 {
    static constexpr uint16_t INF = 0x7FFF >> FRACTION << FRACTION;
    static constexpr int DROPPED = 23 - FRACTION;
    static constexpr uint32_t REBIAS = (127 - BIAS) << 23;

    Float16() = default;
    [[gnu::always_inline]] Float16(float value, RoundMode mode = RoundMode::CAST_RINT)
    {
        const uint32_t magnitude = Read<uint32_t>(&value) & 0x7FFFFFFF;
        const bool negative = std::signbit(value);
        if (mode == RoundMode::CAST_RINT && magnitude - REBIAS - (1 << 23) < uint32_t(INF << DROPPED) - (1 << 23)) {
            const uint32_t scaled = magnitude - REBIAS;  // a normal value, as most are
            bits = negative << 15 | (scaled + (1 << (DROPPED - 1)) - 1 + (scaled >> DROPPED & 1)) >> DROPPED;
            return;
        }
        bits = negative << 15 | (magnitude > 0x7F800000    ? 0x7FFF
                                 : magnitude == 0x7F800000 ? INF
                                                           : Round(magnitude, negative, mode));
    }

    [[gnu::always_inline]] operator float() const
    {
        const uint32_t magnitude = bits & 0x7FFF;
        uint32_t wide = (magnitude << DROPPED) + REBIAS;
        if (magnitude >= INF) {
            wide = 0x7F800000 | magnitude << DROPPED;
        } else if (BIAS != 127 && magnitude >> FRACTION == 0) {
            Write(&wide, magnitude * 0x1p-24f);
        }
        wide |= uint32_t(bits >> 15) << 31;
        return Read<float>(&wide);
    }

    uint16_t bits;

private:
    [[gnu::noinline]] static uint16_t Round(uint32_t magnitude, bool negative, RoundMode mode)
    {
        int shift = DROPPED;
        uint32_t scaled = magnitude - REBIAS;
        if (BIAS != 127 && magnitude < REBIAS + (1 << 23)) {  // subnormal here
            shift += 128 - BIAS - int(magnitude >> 23);
            shift = shift > 26 ? 26 : shift;
            scaled = magnitude == 0 ? 0 : (magnitude & 0x7FFFFF) | 0x800000;
        }
        const uint32_t tie = 1u << (shift - 1);
        uint32_t kept = scaled >> shift;
        uint32_t rest = scaled & (2 * tie - 1);
        if (kept >= INF) {
            kept = INF - 1;
            rest = tie + 1;
        }
        switch (mode) {
            case RoundMode::CAST_FLOOR:
                return kept + (rest != 0 && negative);
            case RoundMode::CAST_CEIL:
                return kept + (rest != 0 && !negative);
            case RoundMode::CAST_ROUND:
                return kept + (rest >= tie);
            case RoundMode::CAST_TRUNC:
                return kept;
            case RoundMode::CAST_ODD:
                return kept | (rest != 0);
            default:
                return kept + (rest + (kept & 1) > tie);
        }
    }
};

}  // namespace model

using half = model::Float16<10, 15>;
using bfloat16_t = model::Float16<7, 127>;

namespace model {

template <typename T>
constexpr bool IS_FLOAT16 = ONE_OF<T, half, bfloat16_t>;

// The type that arithmetic on T is carried out in.
template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, float>;

// Saturation, which exists for 16-bit floats only, turns NaN into 0 and infinity into the largest finite value.
template <typename T, typename From>
[[gnu::always_inline]] inline T Convert(From value, bool saturate, RoundMode mode = RoundMode::CAST_RINT)
{
    if constexpr (IS_FLOAT16<T>) {
        T result(float(value), mode);
        if (saturate && (result.bits & 0x7FFF) >= T::INF) {
            result.bits = (result.bits & 0x7FFF) == T::INF ? result.bits - 1 : 0;
        }
        return result;
    } else if constexpr (std::is_integral_v<T> && !std::is_integral_v<From>) {
        const double exact = float(value);
        const double whole = mode == RoundMode::CAST_FLOOR   ? std::floor(exact)
                             : mode == RoundMode::CAST_CEIL  ? std::ceil(exact)
                             : mode == RoundMode::CAST_ROUND ? std::round(exact)
                             : mode == RoundMode::CAST_TRUNC ? std::trunc(exact)
                                                             : std::nearbyint(exact);
        return whole != whole
                   ? 0
                   : T(std::fmin(std::fmax(whole, std::numeric_limits<T>::min()), std::numeric_limits<T>::max()));
    } else {
        return T(value);
    }
}

template <typename T>
Wide<T> FlushSubnormal(Wide<T> value)
{
    if constexpr (std::is_integral_v<T>) {
        return value;
    } else {
        return std::fabs(value) < (std::is_same_v<T, half> ? 0x1p-14f : 0x1p-126f) ? std::copysign(0.0f, value) : value;
    }
}

// Unlike fmaxf, a NaN wins. +0 is above -0.
template <typename W>
[[gnu::always_inline]] inline W Larger(W a, W b)
{
    return a != a || a > b || (a == b && std::signbit(b)) ? a : b;
}

template <typename W>
W Smaller(W a, W b)
{
    return -Larger<W>(-a, -b);
}

template <typename W>
bool Holds(CMPMODE mode, W a, W b)
{
    const bool results[] = {a<b, a> b, a == b, a <= b, a >= b, a != b};
    return results[int(mode)];
}

// Reduces a power-of-two count of lanes as a tree of neighbouring pairs, rounding to T at each level.
template <typename T>
T ReduceLanes(ReduceType type, Wide<T>* lanes, int count, bool saturate)
{
    for (; count > 1; count /= 2) {
        for (int i = 0; i < count / 2; ++i) {
            const Wide<T> a = lanes[2 * i], b = lanes[2 * i + 1];
            lanes[i] = Convert<T>(type == ReduceType::SUM   ? a + b
                                  : type == ReduceType::MAX ? Larger(a, b)
                                                            : Smaller(a, b),
                                  saturate);
        }
    }
    return T(lanes[0]);
}

// What a masked-off lane counts as in a reduction. For MAX the documents say "the type's minimum", finite or not.
template <typename T>
Wide<T> Neutral(ReduceType type, bool finite)
{
    Wide<T> largest;
    if constexpr (std::is_integral_v<T>) {
        return type == ReduceType::SUM   ? 0
               : type == ReduceType::MAX ? std::numeric_limits<T>::min()
                                         : std::numeric_limits<T>::max();
    } else if constexpr (IS_FLOAT16<T>) {
        largest = Convert<T>(INFINITY, finite);
    } else {
        largest = finite ? std::numeric_limits<T>::max() : INFINITY;
    }
    return type == ReduceType::SUM ? 0 : type == ReduceType::MAX ? -largest : largest;
}

}  // namespace model
