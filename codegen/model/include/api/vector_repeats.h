// dav-2201: how a vector instruction walks its operands, one repeat of up to 8 blocks at a time.
#pragma once

#include <functional>
#include <numeric>
#include <utility>

#include "tensor.h"

namespace model {

template <typename T>
constexpr int LANES_OF = VECTOR / sizeof(T);

// The published latencies, and cycles for each repeat. Where the vendor's tables disagree, these are the slower
// figures.
constexpr Cost SUM{Unit::ARITHMETIC, 23}, PRODUCT{Unit::ARITHMETIC, 23}, CHOICE{Unit::ARITHMETIC, 20},
    COMPARISON{Unit::ARITHMETIC, 22}, CONVERSION{Unit::ARITHMETIC, 20}, FILLING{Unit::ARITHMETIC, 17},
    BROADCAST{Unit::ARITHMETIC, 13}, QUOTIENT{Unit::EXP_DIV, 29, 4};
template <typename T>
constexpr Cost EXPONENTIAL{Unit::EXP_DIV, 28, VECTOR / sizeof(T) / 32};
template <typename T>
constexpr Cost GATHERING{Unit::GATHER, 15, VECTOR / sizeof(T) / 5.0f};
// No latency is published for the sum of each block. It is taken to be that of a whole sum.
template <ReduceType TYPE>
constexpr Cost BLOCK_REDUCTION{Unit::REDUCTION, TYPE == ReduceType::SUM ? 32 : 17};
template <ReduceType TYPE>
constexpr Cost WHOLE_REDUCTION{Unit::REDUCTION, TYPE == ReduceType::SUM ? 32 : 20, 7};

// Which lanes of which repeats an instruction works on.
struct Repeats {
    // The first `count` elements.
    static Repeats Counted(int64_t count, int lanes, Where at)
    {
        CheckRange(at, "the element count", count, 0, CHIP_UB_SIZE);
        return {(count + lanes - 1) / lanes, lanes, {~0ull, ~0ull}, count};
    }

    // The first `mask` lanes of each repeat.
    static Repeats Masked(uint64_t mask, int64_t repeats, int lanes, Where at)
    {
        CheckRange(at, "the mask", mask, 1, lanes);
        const uint64_t bits[2] = {mask >= 64 ? ~0ull : (1ull << mask) - 1, mask <= 64 ? 0 : ~0ull >> (128 - mask)};
        return Masked(bits, repeats, lanes, at);
    }

    static Repeats Masked(const uint64_t* bits, int64_t repeats, int lanes, Where at)
    {
        CheckRange(at, "repeatTime", repeats, 0, 255);
        if ((bits[0] | bits[1]) == 0 || (lanes == 64 && bits[1] != 0)) {
            Fault(at, "field-range", "a bit mask needs at least one lane, and none past the %d of this type", lanes);
        }
        return {repeats, lanes, {bits[0], bits[1]}, repeats * lanes};
    }

    // A bit for each of `width` lanes from `first`, which lie in one block.
    uint32_t Enabled(int64_t repeat, int first, int width) const
    {
        const int64_t left = std::clamp<int64_t>(count - repeat * lanes - first, 0, width);
        return bits[first / 64] >> first % 64 & ((1ull << left) - 1);
    }

    int64_t repeats;
    int lanes;
    uint64_t bits[2];
    int64_t count;
};

// One repeat of one operand.
struct Lanes {
    template <typename T>
    T Get(int lane) const
    {
        return Read<T>(data + lane * sizeof(T));
    }

    uint8_t data[VECTOR];
    Poison poison[VECTOR / 2] = {};
};

struct Operand {
    // Strides count blocks from start to start. A negative repeat stride stands for "contiguous".
    template <typename T>
    Operand(const AscendC::LocalTensor<T>& tensor, Where at, int blockStride = 1, int repeatStride = -1)
        : place(tensor.Locate(BLOCK, at)), size(sizeof(T)), blockStride(blockStride), repeatStride(repeatStride), at(at)
    {
    }

    Place Block(const Repeats& walk, int64_t repeat, int block) const
    {
        const int64_t stride = repeatStride >= 0 ? repeatStride : walk.lanes * size / BLOCK;
        return {place.buffer, place.offset + (repeat * stride + block * blockStride) * BLOCK};
    }

    // `accumulates`: this source may read what an earlier repeat of the same instruction wrote.
    void Move(const Repeats& walk, int64_t repeat, Lanes& lanes, bool writes, bool accumulates = false) const
    {
        const int perBlock = BLOCK / size;
        for (int first = 0; first < walk.lanes; first += perBlock) {
            const Place block = Block(walk, repeat, first / perBlock);
            const uint32_t enabled = walk.Enabled(repeat, first, perBlock);
            if (enabled == 0) {
                continue;
            }
            core->Touch(block, BLOCK, PIPE_V, writes, at);
            CheckFreshness(block, writes || accumulates);
            if (size == 8) {
                MoveBlock<uint64_t>(block, lanes, first, enabled, writes);
            } else if (size == 4) {
                MoveBlock<uint32_t>(block, lanes, first, enabled, writes);
            } else if (size == 2) {
                MoveBlock<uint16_t>(block, lanes, first, enabled, writes);
            } else {
                MoveBlock<uint8_t>(block, lanes, first, enabled, writes);
            }
        }
    }

    template <typename Bits>
    static void MoveBlock(Place block, Lanes& lanes, int first, uint32_t enabled, bool writes)
    {
        uint8_t* data = block.Data();
        Poison* poison = block.Poisons();
        constexpr int COUNT = BLOCK / sizeof(Bits);
        const bool whole = enabled == (1ull << COUNT) - 1;  // and clean, as most blocks are
        if (whole && writes && Worst(lanes.poison + first, COUNT) == 0) {
            std::memcpy(data, lanes.data + first * sizeof(Bits), BLOCK);
            std::memset(poison, 0, BLOCK);
            return;
        }
        if (whole && !writes && Worst(poison, BLOCK) == 0) {
            std::memcpy(lanes.data + first * sizeof(Bits), data, BLOCK);
            std::memset(lanes.poison + first, 0, COUNT);
            return;
        }
        for (int lane = first; enabled != 0; ++lane, enabled >>= 1, data += sizeof(Bits), poison += sizeof(Bits)) {
            if (enabled & 1 && writes) {
                Write(data, lanes.Get<Bits>(lane));
                Write(poison, Bits(lanes.poison[lane] * 0x0101010101010101u));
            } else if (enabled & 1) {
                Write(lanes.data + lane * sizeof(Bits), Read<Bits>(data));
                lanes.poison[lane] = std::max(poison[0], poison[sizeof(Bits) - 1]);
            }
        }
    }

    void CheckFreshness(Place block, bool allowed) const
    {
        const BlockHistory& past = block.buffer.history[block.offset / BLOCK];
        if (!allowed && past.writer == PIPE_V && past.lastWrite == core->pipes.Now(PIPE_V)) {
            Fault(at, "overlap", "a repeat reads what an earlier repeat of the same instruction wrote");
        }
    }

    // Within a repeat, a source and the destination overlap fully or not at all.
    void CheckOverlap(const Operand& dst, const Repeats& walk, int64_t repeat) const
    {
        const bool same = size == dst.size && blockStride == dst.blockStride &&
                          Block(walk, repeat, 0).offset == dst.Block(walk, repeat, 0).offset;
        for (int i = 0; !same && &place.buffer == &dst.place.buffer && i * BLOCK < walk.lanes * size; ++i) {
            for (int j = 0; j * BLOCK < walk.lanes * dst.size; ++j) {
                if (Block(walk, repeat, i).offset == dst.Block(walk, repeat, j).offset &&
                    walk.Enabled(repeat, i * BLOCK / size, BLOCK / size) &&
                    walk.Enabled(repeat, j * BLOCK / dst.size, BLOCK / dst.size)) {
                    Fault(at, "overlap", "a source and the destination overlap in part");
                }
            }
        }
    }

    void CopyElement(void* to, const void* from) const
    {
        size == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, 2);
    }

    Place place;
    int size, blockStride, repeatStride;
    Where at;
};

// Reads the element `offset` bytes into `source` into one lane.
inline void Fetch(const Operand& source, int64_t offset, Lanes& lanes, int lane)
{
    const Place from{source.place.buffer, source.place.offset + offset};
    if (offset % source.size != 0) {
        Fault(source.at, "misaligned", "byte offset %lld is not that of an element", (long long)offset);
    }
    core->Touch(from, source.size, PIPE_V, false, source.at);
    source.CheckFreshness(from, false);
    source.CopyElement(lanes.data + lane * source.size, from.Data());
    lanes.poison[lane] = Worst(from.Poisons(), source.size);
}

// UB has 16 groups of banks, which take its blocks in turn, and each group serves one block a cycle. Returns the cycles
// that a repeat needs for that reason, on average.
inline float BankCycles(const Repeats& walk, const Operand& dst, const Operand* src0, const Operand* src1)
{
    constexpr int GROUPS = 16;
    float cycles = 1;
    for (const Operand* operand : {&dst, src0, src1}) {
        if (operand != nullptr && operand->blockStride != 0) {
            cycles = std::max<float>(cycles, std::gcd(operand->blockStride, GROUPS) / 2);
        }
    }
    if (src1 == nullptr || src0->blockStride != src1->blockStride || walk.repeats == 0) {
        return cycles;
    }
    const int64_t period = std::min<int64_t>(walk.repeats, GROUPS);
    int clashes = 0;
    for (int64_t repeat = 0; repeat < period; ++repeat) {
        const int64_t apart = src0->Block(walk, repeat, 0).Address() - src1->Block(walk, repeat, 0).Address();
        clashes += apart != 0 && apart % (GROUPS * BLOCK) == 0;
    }
    return cycles * (1 + float(clashes) / period);
}

// Every vector call starts here, once for each instruction that it stands for, with the cost of one repeat.
// Returns whether to go on and compute the values.
inline bool BeginInstruction(Cost cost, int64_t repeats, float bankCycles = 1)
{
    core->pipes.Issue(PIPE_V);
    core->counts.vectorCycles += std::lround(repeats * cost.cycles);
    if constexpr (RECORDS) {
        core->recorder.AddVectorInstruction(cost.latency, repeats * std::max(cost.cycles, bankCycles), core->pipes);
    }
    return !SKIPS_DATA;
}

// Runs `compute(result, a, b, index of the first element)` for each repeat. The result starts with its sources' poison.
using Compute = std::function<void(Lanes&, const Lanes&, const Lanes&, int64_t)>;

[[gnu::noinline]] inline void RunRepeats(const Repeats& walk, Cost cost, const Operand& dst, const Operand* src0,
                                         const Operand* src1, bool mayAccumulate, const Compute& compute)
{
    CheckRange(dst.at, "the destination's block stride", dst.blockStride, 1, 65535);
    if (!BeginInstruction(cost, walk.repeats, RECORDS ? BankCycles(walk, dst, src0, src1) : 1)) {
        return;
    }
    const bool accumulates =
        mayAccumulate && src1->place.Data() == dst.place.Data() && (src1->repeatStride == 0 || dst.repeatStride == 0);
    Lanes sources[2] = {}, result;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        for (int i = 0; i < 2; ++i) {
            if (const Operand* source = i == 0 ? src0 : src1) {
                source->CheckOverlap(dst, walk, repeat);
                source->Move(walk, repeat, sources[i], false, i == 1 && accumulates);
            }
        }
        for (int lane = 0; lane < walk.lanes; lane += 16) {
            typedef Poison Sixteen [[gnu::vector_size(16)]];
            const Sixteen a = Read<Sixteen>(sources[0].poison + lane), b = Read<Sixteen>(sources[1].poison + lane);
            Write(result.poison + lane, a > b ? a : b);
        }
        compute(result, sources[0], sources[1], repeat * walk.lanes);
        dst.Move(walk, repeat, result, true);
    }
}

}  // namespace model

// Refuses any T but the listed types.
#define MODEL_TAKES(Name, ...) \
    static_assert(model::ONE_OF<T, __VA_ARGS__>, #Name " does not support this element type on dav-2201")
