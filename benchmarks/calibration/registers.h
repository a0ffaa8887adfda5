// The experiments on vector functions, written from the descriptions in the vendor's READMEs.
#pragma once

#include "kernel_operator.h"

using namespace AscendC::Reg;
using Vector = RegTensor<float>;
constexpr uint32_t LANES = Vector::LANES;

inline void AddHalves(half* z, half* x, half* y, uint32_t count)
{
    RegTensor<half> a, b;
    MaskReg all = CreateMask<half>();
    for (uint16_t i = 0; i < count / a.LANES; ++i) {
        LoadAlign(a, x + i * a.LANES);
        LoadAlign(b, y + i * a.LANES);
        Add(a, a, b, all);
        StoreAlign(z + i * a.LANES, a, all);
    }
}

// x / (1 + exp(c * (x + d * x^3))): eight instructions, each waiting for the last.
inline void Gelu(Vector& y, Vector& x, MaskReg& mask)
{
    Mul(y, x, x, mask);
    Mul(y, y, x, mask);
    Muls(y, y, 0.044715f, mask);
    Add(y, y, x, mask);
    Muls(y, y, -1.595769f, mask);
    Exp(y, y, mask);
    Adds(y, y, 1.0f, mask);
    Div(y, x, y, mask);
}

// exp(2 - (x + 1)^2 / 2): five more.
inline void Bell(Vector& y, Vector& x, MaskReg& mask)
{
    Adds(y, x, 1.0f, mask);
    Mul(y, y, y, mask);
    Muls(y, y, -0.5f, mask);
    Adds(y, y, 2.0f, mask);
    Exp(y, y, mask);
}

inline void GeluThenBell(Vector& y, Vector& x, MaskReg& mask)
{
    Gelu(y, x, mask);
    Bell(y, y, mask);
}

// One loop over `count` floats, `step` at a time. The model has no `#pragma unroll`, so the inner loop stands for it.
template <auto CHAIN>
void Map(float* y, float* x, uint32_t count, uint32_t step, uint32_t unroll)
{
    Vector in, out;
    uint32_t left = count / step * LANES;
    for (uint16_t trip = 0; trip * unroll < count / step; ++trip) {
        for (uint32_t i = trip * unroll; i < std::min((trip + 1) * unroll, count / step); ++i) {
            MaskReg mask = step == LANES ? UpdateMask<float>(left) : CreateMask<float, MaskPattern::VL32>();
            LoadAlign(in, x + i * step);
            CHAIN(out, in, mask);
            StoreAlign(y + i * step, out, mask);
        }
    }
}

inline void GeluThenBellInTwoLoops(float* y, float* x, uint32_t count, uint32_t unroll)
{
    Map<Gelu>(y, x, count, LANES, unroll);
    Map<Bell>(y, y, count, LANES, unroll);
}

constexpr uint32_t SIDE = 128;  // of the square that the softmax experiments take

// Calls `step(offset, mask)` for each vector of a row.
template <bool UPDATES_MASK, typename Step>
void AlongRow(MaskReg& all, Step step)
{
    uint32_t left = SIDE;
    for (uint16_t i = 0; i < SIDE / LANES; ++i) {
        MaskReg mask = UPDATES_MASK ? UpdateMask<float>(left) : all;
        step(i * LANES, mask);
    }
}

// Each of the seven steps of a row is a loop of its own, from UB to UB, with a barrier after it.
inline void SoftmaxStepByStep(float* y, float* x, float* spread)
{
    Vector a, b;
    MaskReg all = CreateMask<float>();
    const auto step = [&](auto body, auto finish) {
        AlongRow<true>(all, body);
        finish();
        LocalMemBar<MemType::VEC_ALL, MemType::VEC_ALL>();
    };
    const auto elementwise = [&](float* to, float* from, float* other, auto operation) {
        step(
            [&](uint32_t offset, MaskReg& mask) {
                LoadAlign(a, from + offset);
                if (other != nullptr) {
                    LoadAlign(b, other + offset);
                }
                operation(mask);
                StoreAlign(to + offset, a, mask);
            },
            [] {});
    };
    const auto reduceAndSpread = [&](float* from, auto combine, auto reduce) {
        Duplicate(b, 0.0f);
        step([&](uint32_t offset, MaskReg& mask) { LoadAlign(a, from + offset), combine(mask); },
             [&] { reduce(), StoreAlign(spread, b, all); });
        LoadAlign<float, LoadDist::DIST_BRC_B32>(b, spread);
        step([&](uint32_t offset, MaskReg& mask) { Duplicate(a, b, mask), StoreAlign(spread + offset, a, mask); },
             [] {});
    };
    for (uint16_t row = 0; row < SIDE; ++row, x += SIDE, y += SIDE) {
        reduceAndSpread(x, [&](MaskReg& mask) { Max(b, b, a, mask); }, [&] { Reduce<ReduceType::MAX>(b, b, all); });
        elementwise(y, x, spread, [&](MaskReg& mask) { Sub(a, a, b, mask); });
        elementwise(y, y, nullptr, [&](MaskReg& mask) { Exp(a, a, mask); });
        reduceAndSpread(y, [&](MaskReg& mask) { Add(b, b, a, mask); }, [&] { Reduce<ReduceType::SUM>(b, b, all); });
        elementwise(y, y, spread, [&](MaskReg& mask) { Div(a, a, b, mask); });
    }
}

// Reduces each row, and then maps it with the result. ROWS rows go side by side.
template <int ROWS, bool UPDATES_MASK, ReduceType TYPE, typename Combine, typename Apply>
void ReduceThenMap(float* to, float* from, Combine combine, Apply apply)
{
    Vector total[ROWS], value[ROWS];
    MaskReg all = CreateMask<float>();
    const auto eachRow = [](auto step) {
        for (int k = 0; k < ROWS; ++k) {
            step(k);
        }
    };
    for (uint16_t trip = 0; trip < SIDE / ROWS; ++trip, from += ROWS * SIDE, to += ROWS * SIDE) {
        eachRow([&](int k) { Duplicate(total[k], 0.0f); });
        AlongRow<UPDATES_MASK>(all, [&](uint32_t offset, MaskReg& mask) {
            eachRow([&](int k) { LoadAlign(value[k], from + k * SIDE + offset); });
            eachRow([&](int k) { combine(total[k], value[k], mask); });
        });
        eachRow([&](int k) { Reduce<TYPE>(total[k], total[k], all); });
        eachRow([&](int k) { Duplicate(total[k], total[k], all); });
        AlongRow<UPDATES_MASK>(all, [&](uint32_t offset, MaskReg& mask) {
            eachRow([&](int k) { LoadAlign(value[k], from + k * SIDE + offset); });
            eachRow([&](int k) { apply(value[k], total[k], mask); });
            eachRow([&](int k) { StoreAlign(to + k * SIDE + offset, value[k], mask); });
        });
    }
}

template <int ROWS, bool UPDATES_MASK>
void SoftmaxFused(float* y, float* x, float*)
{
    ReduceThenMap<ROWS, UPDATES_MASK, ReduceType::MAX>(
        y, x, [](Vector& max, Vector& value, MaskReg& mask) { Max(max, max, value, mask); },
        [](Vector& value, Vector& max, MaskReg& mask) { ExpSub(value, value, max, mask); });
    LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    ReduceThenMap<ROWS, UPDATES_MASK, ReduceType::SUM>(
        y, y, [](Vector& sum, Vector& value, MaskReg& mask) { Add(sum, sum, value, mask); },
        [](Vector& value, Vector& sum, MaskReg& mask) { Div(value, value, sum, mask); });
}
