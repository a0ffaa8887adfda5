// dav-3510: vector functions, their registers and their masks.
#pragma once

#include "../machine/core.h"
#include "../machine/numbers.h"

namespace model {

template <size_t SIZE>
using Unsigned = std::conditional_t<SIZE == 1, uint8_t, std::conditional_t<SIZE == 2, uint16_t, uint32_t>>;

struct Register {
    void Fill(Poison with)
    {
        std::memset(data, 0, VECTOR);
        std::memset(poison, with, VECTOR);
    }

    template <typename T>
    T Get(int lane) const
    {
        return Read<T>(data + lane * sizeof(T));
    }

    template <typename T>
    Poison PoisonOf(int lane) const
    {
        const auto bytes = Read<Unsigned<sizeof(T)>>(poison + lane * sizeof(T));
        return bytes == 0 ? 0 : Worst(poison + lane * sizeof(T), sizeof(T));
    }

    template <typename T>
    void Set(int lane, T value, Poison with)
    {
        Write(data + lane * sizeof(T), value);
        Write(poison + lane * sizeof(T), Unsigned<sizeof(T)>(with * 0x01010101u));
    }

    uint8_t data[VECTOR];  // in a mask, each byte is one of its 256 bits
    Poison poison[VECTOR];
    uint32_t madeBy = 0;  // the instruction of the record that this value is the result of
    uint64_t sources = 0;  // the loads that this value depends on: bit n stands for those numbered n modulo 64
};

// An enabled lane of SIZE bytes gets the worst poison of that lane in a, b and the mask. Any other gets the mask's,
// unless it `merges` and that is clean. Every instruction pays for this, so it takes 16 bytes at a time.
template <size_t SIZE>
[[gnu::noinline]] void SpreadPoison(Poison* dst, const Poison* a, const Poison* b, const Register& mask, bool merges)
{
    typedef uint8_t Bytes [[gnu::vector_size(16)]];
    typedef Unsigned<SIZE> Lanes [[gnu::vector_size(16)]];
    const auto worse = [](Lanes x, Lanes y) { return Lanes(Bytes(x) > Bytes(y) ? Bytes(x) : Bytes(y)); };
    for (int first = 0; first < VECTOR; first += sizeof(Lanes)) {
        const Lanes enabled = Lanes((Read<Lanes>(mask.data + first) & 0xFF) != 0);
        Lanes worst = worse(Read<Lanes>(a + first), Read<Lanes>(b + first)) & enabled;
        worst = worse(worst, worst >> 4 * SIZE);
        worst = worse(worse(worst, worst >> 8), Read<Lanes>(mask.poison + first)) & 0xFF;
        worst |= worst << 8;
        worst |= worst << 4 * SIZE;
        Write(dst + first, merges ? worst | (Read<Lanes>(dst + first) & Lanes((worst | enabled) == 0)) : worst);
    }
}

struct NamedRegister : Register {
    [[gnu::noinline]] explicit NamedRegister(Where at)
    {
        Fill(poisons.From("uninitialised", "a register that nothing wrote", at));
    }
    void operator=(const Register& value) { Register::operator=(value); }
    uint32_t name = ++core->registers;
};

// Every Reg call starts here, once for each instruction that it stands for, with its cost and the registers it reads.
// Returns whether to go on and compute the values.
[[gnu::noinline]] inline bool Instruct(Where at, Cost cost, Register* dst, const Register* a = nullptr,
                                       const Register* b = nullptr, const Register* c = nullptr)
{
    if (!core->inVectorFunction) {
        Fault(at, "outside-vf", "Reg calls belong in a __simd_vf__ function that asc_vf_call starts");
    }
    const bool computes = cost.unit <= Unit::REDUCTION || cost.unit == Unit::GATHER;
    core->counts.vectorCycles += computes ? int(cost.cycles) : 0;
    if constexpr (RECORDS) {
        const uint32_t number =
            Recorder::AddInstruction({cost, {a ? a->madeBy : 0, b ? b->madeBy : 0, c ? c->madeBy : 0}});
        if (dst != nullptr) {
            dst->madeBy = number;
        }
    }
    return !SKIPS_DATA;
}

// Pointers change what a vector function computes, but not which instructions it runs.
template <typename T>
uint64_t KeyOf(T argument)
{
    uint64_t key = 0;
    if constexpr (std::is_pointer_v<T>) {
        key = argument != nullptr;
    } else {
        Write(&key, argument);
    }
    return key;
}

// `key` tells this call from those that run other instructions.
[[gnu::noinline]] inline void RunAndRecord(const char* name, std::initializer_list<uint64_t> key,
                                           void (*run)(const void*), const void* call)
{
    Recorder::Call& known = Recorder::EarlierCall(key);
    const int64_t before = core->counts.vectorCycles;
    if (!SKIPS_DATA || known.function < 0) {
        known.function = Recorder::NewFunction(name);
        run(call);
        known.vectorCycles = core->counts.vectorCycles - before;
    }
    core->counts.vectorCycles = before + known.vectorCycles;
    core->recorder.Add(Step::FUNCTION, PIPE_V, core->pipes).function = known.function;
}

[[gnu::noinline]] inline void EnterVectorFunction()
{
    if (core->inVectorFunction) {
        Fault(NOWHERE, "outside-vf", "a vector function cannot start another");
    }
    core->pipes.Issue(PIPE_V);
    core->storeThenLoad = core->storeThenStore = core->loadThenStore = core->accesses;
    core->inVectorFunction = true;
}

}  // namespace model

template <auto FUNCTION, typename... Arguments>
void asc_vf_call(Arguments... arguments)
{
    static_assert(
        ((std::is_pointer_v<Arguments> || std::is_arithmetic_v<Arguments> || model::IS_FLOAT16<Arguments>) && ...),
        "a vector function takes UB pointers and plain scalars only");
    model::EnterVectorFunction();
    if constexpr (model::RECORDS) {
        const auto call = [&] { FUNCTION(arguments...); };
        model::RunAndRecord(
            __PRETTY_FUNCTION__, {uintptr_t(FUNCTION), model::KeyOf(arguments)...},
            [](const void* it) { (*static_cast<decltype(&call)>(it))(); }, &call);
    } else {
        FUNCTION(arguments...);
    }
    model::core->inVectorFunction = false;
}

namespace AscendC {

constexpr uint32_t GetVecLen() { return model::VECTOR; }

namespace Reg {

struct DefaultType {};
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, ALLF = 15 };

template <typename T>
struct RegTensor : model::NamedRegister {
    static_assert(sizeof(T) <= 4, "64-bit elements are not modelled");
    using Element = T;
    static constexpr int LANES = model::VECTOR / sizeof(T);
    RegTensor(MODEL_AT) : NamedRegister(at) {}
    using NamedRegister::operator=;
};

// One bit for each byte of a vector: lane i of an s-byte type reads bit i * s.
struct MaskReg : model::Register {
    [[gnu::noinline]] MaskReg(MODEL_AT) { Fill(model::poisons.From("uninitialised", "a mask that nothing wrote", at)); }
    [[gnu::noinline]] MaskReg(uint32_t lanes, int size)
    {
        Fill(0);
        for (uint32_t lane = 0; lane < lanes && lane * size < model::VECTOR; ++lane) {
            data[lane * size] = 1;
        }
    }
};

template <typename T, MaskPattern PATTERN = MaskPattern::ALL>
MaskReg CreateMask(MODEL_AT)
{
    constexpr uint32_t LANES[16] = {256, 1, 2, 3, 4, 8, 16, 32, 64, 128};
    MaskReg mask(LANES[int(PATTERN)], sizeof(T));
    model::Instruct(at, {model::Unit::MASK, 3}, &mask);
    return mask;
}

template <typename T>
MaskReg UpdateMask(uint32_t& remaining, MODEL_AT)
{
    const uint32_t lanes = remaining < RegTensor<T>::LANES ? remaining : RegTensor<T>::LANES;
    remaining -= lanes;
    MaskReg mask(lanes, sizeof(T));
    model::Instruct(at, {model::Unit::MASK, 3}, &mask);
    return mask;
}

}  // namespace Reg
}  // namespace AscendC

namespace model {

// The element type of register U, which an explicit template argument T must agree with.
template <typename T, typename U>
using ElementOf = std::enable_if_t<ONE_OF<T, AscendC::Reg::DefaultType, typename U::Element>, typename U::Element>;

inline void CombineMasks(Register& dst, const Register& a, const Register& b, const Register& mask, int truthTable,
                         Where at)
{
    if (!Instruct(at, {Unit::MASK, 4}, &dst, &a, &b, &mask)) {
        return;
    }
    for (int bit = 0; bit < VECTOR; ++bit) {
        const bool on = mask.data[bit];
        dst.poison[bit] = std::max(mask.poison[bit], on ? std::max(a.poison[bit], b.poison[bit]) : Poison(0));
        dst.data[bit] = on && (truthTable >> (2 * a.data[bit] + b.data[bit]) & 1);
    }
    dst.sources = a.sources | b.sources | mask.sources;
}

}  // namespace model

namespace AscendC::Reg {

inline void Not(MaskReg& dst, MaskReg& src, MaskReg& mask, MODEL_AT)
{
    model::CombineMasks(dst, src, src, mask, 0b0001, at);
}
inline void And(MaskReg& dst, MaskReg& a, MaskReg& b, MaskReg& mask, MODEL_AT)
{
    model::CombineMasks(dst, a, b, mask, 0b1000, at);
}
inline void Or(MaskReg& dst, MaskReg& a, MaskReg& b, MaskReg& mask, MODEL_AT)
{
    model::CombineMasks(dst, a, b, mask, 0b1110, at);
}
inline void Xor(MaskReg& dst, MaskReg& a, MaskReg& b, MaskReg& mask, MODEL_AT)
{
    model::CombineMasks(dst, a, b, mask, 0b0110, at);
}

}  // namespace AscendC::Reg
