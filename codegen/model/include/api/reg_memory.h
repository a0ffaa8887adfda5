// dav-3510: loads and stores of registers, and their order inside a vector function.
#pragma once

#include "reg_types.h"

namespace model {

// The bits of `block` that bytes [offset, offset + bytes) cover.
inline uint32_t BytesOfBlock(int64_t block, int64_t offset, int64_t bytes)
{
    const int64_t first = std::max<int64_t>(offset - block * BLOCK, 0),
                  end = std::min(offset + bytes - block * BLOCK, BLOCK);
    return uint32_t((1ull << end) - (1ull << first));
}

// Starts a load into `dst`, or a store. Returns whether to move the values.
inline bool BeginAccess(Where at, Cost cost, Register* dst, const Register* a = nullptr, const Register* b = nullptr,
                        const Register* c = nullptr)
{
    ++core->accesses;
    if (dst != nullptr) {
        dst->sources = 1ull << core->accesses % 64;
    }
    return Instruct(at, cost, dst, a, b, c);
}

// A load may run past the end of its buffer, or race with a store. Those bytes arrive as poison.
[[gnu::noinline]] inline void LoadBytes(NamedRegister& dst, int64_t position, Place from, int64_t wanted, Where at)
{
    const int64_t bytes = std::clamp<int64_t>(from.buffer.size - from.offset, 1, wanted);
    core->Touch(from, bytes, PIPE_V, false, at);
    std::memcpy(dst.data + position, from.Data(), bytes);
    std::memcpy(dst.poison + position, from.Poisons(), bytes);
    if (bytes < wanted) {
        if (from.buffer.address + from.offset + wanted > CHIP_UB_SIZE) {
            Fault(at, "ub-bounds", "this load runs past the end of UB");
        }
        std::memset(dst.poison + position + bytes, poisons.From("ub-bounds", "a load past the end of its buffer", at),
                    wanted - bytes);
    }
    for (int64_t block = from.offset / BLOCK; block * BLOCK < from.offset + bytes; ++block) {
        BlockHistory& past = from.buffer.history[block];
        const uint32_t covered = BytesOfBlock(block, from.offset, bytes);
        if (past.storedAt > core->storeThenLoad && past.storedFrom != dst.name) {
            for (uint32_t racing = covered & past.storedBytes; racing != 0; racing &= racing - 1) {
                dst.poison[position + block * BLOCK + __builtin_ctz(racing) - from.offset] =
                    poisons.From("missing-membar", "a store read back with no LocalMemBar<VEC_STORE, VEC_LOAD>", at);
            }
        }
        past.loadedBytes = covered | (past.loadedAt == core->accesses ? past.loadedBytes : 0);
        past.loadedAt = core->accesses;
    }
}

[[gnu::noinline]] inline void StoreBytes(Place to, const NamedRegister& src, const uint8_t* data, const Poison* poison,
                                         int64_t bytes, Where at)
{
    core->Touch(to, bytes, PIPE_V, true, at);
    std::memcpy(to.Data(), data, bytes);
    std::memcpy(to.Poisons(), poison, bytes);
    for (int64_t block = to.offset / BLOCK; block * BLOCK < to.offset + bytes; ++block) {
        BlockHistory& past = to.buffer.history[block];
        const uint32_t covered = BytesOfBlock(block, to.offset, bytes);
        if (past.storedAt > core->storeThenStore && (past.storedBytes & covered) != 0 && past.storedFrom != src.name) {
            Fault(at, "missing-membar", "this overwrites a store with no LocalMemBar<VEC_STORE, VEC_STORE>");
        }
        if (past.loadedAt > core->loadThenStore && (past.loadedBytes & covered) != 0 &&
            (src.sources >> past.loadedAt % 64 & 1) == 0) {
            Fault(at, "missing-membar",
                  "this overwrites what another register loads, with no LocalMemBar<VEC_LOAD, VEC_STORE>");
        }
        const bool pending = past.storedAt > std::min(core->storeThenLoad, core->storeThenStore);
        past.storedBytes = covered | (pending ? past.storedBytes : 0);
        past.storedAt = core->accesses;
        past.storedFrom = src.name;
    }
}

// Stores the low `size` bytes of each enabled lane of `laneSize` bytes, side by side.
[[gnu::noinline]] inline void StoreLanes(Place to, const NamedRegister& src, const Register& mask, int laneSize,
                                         int size, Where at)
{
    RequireClean(mask.poison, VECTOR, "the mask of a store", at);
    Register narrowed;
    const Register& packed = size == laneSize ? static_cast<const Register&>(src) : narrowed;
    const int lanes = VECTOR / laneSize;
    for (int lane = 0; size != laneSize && lane < lanes; ++lane) {
        Write(narrowed.data + 2 * lane, Read<uint16_t>(src.data + 4 * lane));
        Write(narrowed.poison + 2 * lane, Read<uint16_t>(src.poison + 4 * lane));
    }
    for (int first = 0, end = 0; first < lanes; first = ++end) {
        while (end < lanes && mask.data[end * laneSize]) {
            ++end;
        }
        if (end > first) {
            StoreBytes({to.buffer, to.offset + first * size}, src, packed.data + first * size,
                       packed.poison + first * size, (end - first) * size, at);
        }
    }
}

// Calls `access(lane, place)` for each enabled lane of a gather or scatter.
template <typename T, typename Index, typename Access>
void ForEachIndex(T* base, const Index& index, const Register& mask, Where at, Access access)
{
    using I = typename Index::Element;
    static_assert(ONE_OF<I, uint16_t, uint32_t> && sizeof(I) == sizeof(T),
                  "indices are unsigned and as wide as the elements");
    const Place origin = core->Find(base, BLOCK, at);
    RequireClean(mask.poison, VECTOR, "the mask of a gather or scatter", at);
    for (int lane = 0; lane < Index::LANES; ++lane) {
        if (mask.data[lane * sizeof(T)]) {
            RequireClean(index.poison + lane * sizeof(I), sizeof(I), "an index", at);
            access(lane, Place{origin.buffer, origin.offset + int64_t(index.template Get<I>(lane) * sizeof(T))});
        }
    }
}

}  // namespace model

namespace AscendC::Reg {

enum class LoadDist {
    DIST_NORM,
    DIST_BRC_B16,
    DIST_BRC_B32,
    DIST_UNPACK_B8,
    DIST_UNPACK4_B8,
    DIST_UNPACK_B16,
    DIST_DINTLV_B32
};
enum class StoreDist {
    DIST_NORM,
    DIST_NORM_B16,
    DIST_NORM_B32,
    DIST_FIRST_ELEMENT_B16,
    DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B32
};
enum class MemType { VEC_STORE, VEC_LOAD, VEC_ALL };

template <MemType BEFORE, MemType AFTER>
void LocalMemBar(MODEL_AT)
{
    static_assert(
        (BEFORE == MemType::VEC_ALL) == (AFTER == MemType::VEC_ALL) && (BEFORE != MemType::VEC_LOAD || AFTER != BEFORE),
        "the chip has no such barrier");
    model::Instruct(at, {model::Unit::BARRIER}, nullptr);
    model::Core& core = *model::core;
    core.storeThenLoad =
        BEFORE != MemType::VEC_LOAD && AFTER != MemType::VEC_STORE ? core.accesses : core.storeThenLoad;
    core.storeThenStore =
        BEFORE != MemType::VEC_LOAD && AFTER != MemType::VEC_LOAD ? core.accesses : core.storeThenStore;
    core.loadThenStore = BEFORE != MemType::VEC_STORE ? core.accesses : core.loadThenStore;
}

template <typename T = DefaultType, LoadDist DIST = LoadDist::DIST_NORM, typename U>
[[gnu::noinline]] void LoadAlign(U& dst, T* address, MODEL_AT)
{
    static_assert(std::is_same_v<T, typename U::Element>, "the pointer and the register differ in type");
    constexpr bool OF_BYTES = DIST == LoadDist::DIST_UNPACK_B8 || DIST == LoadDist::DIST_UNPACK4_B8;
    constexpr int SPREAD = DIST == LoadDist::DIST_NORM ? 1 : DIST == LoadDist::DIST_UNPACK4_B8 ? 4 : 2;
    static_assert(DIST == LoadDist::DIST_NORM || sizeof(T) == (OF_BYTES                         ? 1
                                                               : DIST == LoadDist::DIST_BRC_B32 ? 4
                                                                                                : 2),
                  "this load dist is for another element width");
    static_assert(DIST != LoadDist::DIST_DINTLV_B32, "this load dist fills two registers");
    constexpr bool BROADCASTS = DIST == LoadDist::DIST_BRC_B16 || DIST == LoadDist::DIST_BRC_B32;
    if (!model::BeginAccess(at, {model::Unit::LOAD}, &dst)) {
        return;
    }
    const model::Place from = model::core->Find(address, BROADCASTS ? sizeof(T) : model::BLOCK, at);
    model::LoadBytes(dst, 0, from, BROADCASTS ? sizeof(T) : model::VECTOR / SPREAD, at);
    using Bits = model::Unsigned<sizeof(T)>;
    using Placed = model::Unsigned<BROADCASTS ? sizeof(T) : SPREAD * sizeof(T)>;
    for (int lane = model::VECTOR / sizeof(Placed) - 1; DIST != LoadDist::DIST_NORM && lane >= 0; --lane) {
        const int source = BROADCASTS ? 0 : lane * sizeof(T);
        model::Write<Placed>(dst.data + lane * sizeof(Placed), model::Read<Bits>(dst.data + source));
        model::Write<Placed>(dst.poison + lane * sizeof(Placed), model::Read<Bits>(dst.poison + source));
    }
}

// Loads two vectors, and deals their elements in turn to `even` and `odd`.
template <typename T, LoadDist DIST, typename U>
[[gnu::noinline]] void LoadAlign(U& even, U& odd, T* address, MODEL_AT)
{
    static_assert(DIST == LoadDist::DIST_DINTLV_B32 && sizeof(T) == 4, "only DIST_DINTLV_B32 is modelled for two");
    U halves[2];
    LoadAlign(halves[0], address, at);
    LoadAlign(halves[1], address + U::LANES, at);
    for (int lane = 0; lane < 2 * U::LANES; ++lane) {
        const U& from = halves[lane / U::LANES];
        const int place = lane % U::LANES;
        (lane % 2 == 0 ? even : odd).Set(lane / 2, from.template Get<T>(place), from.template PoisonOf<T>(place));
    }
    even.sources = odd.sources = halves[0].sources | halves[1].sources;
    even.madeBy = odd.madeBy = halves[1].madeBy;
}

template <typename T = DefaultType, StoreDist DIST = StoreDist::DIST_NORM, typename U>
void StoreAlign(T* address, U& src, MaskReg& mask, MODEL_AT)
{
    constexpr bool WIDE = DIST == StoreDist::DIST_NORM_B32 || DIST == StoreDist::DIST_FIRST_ELEMENT_B32;
    static_assert(std::is_same_v<T, typename U::Element>, "the pointer and the register differ in type");
    static_assert(DIST == StoreDist::DIST_NORM || DIST == StoreDist::DIST_PACK_B32 || sizeof(T) == (WIDE ? 4 : 2),
                  "this store dist is for another element width");
    if (!model::BeginAccess(at, {model::Unit::STORE}, nullptr, &src, &mask)) {
        return;
    }
    if constexpr (DIST == StoreDist::DIST_FIRST_ELEMENT_B16 || DIST == StoreDist::DIST_FIRST_ELEMENT_B32) {
        model::StoreBytes(model::core->Find(address, sizeof(T), at), src, src.data, src.poison, sizeof(T), at);
    } else {
        constexpr bool PACKS = DIST == StoreDist::DIST_PACK_B32;
        model::StoreLanes(model::core->Find(address, model::BLOCK, at), src, mask, PACKS ? 4 : sizeof(T),
                          PACKS ? 2 : sizeof(T), at);
    }
}

// A load from any element's address.
template <typename T = DefaultType, typename U>
void Load(U& dst, T* address, MODEL_AT)
{
    static_assert(std::is_same_v<T, typename U::Element>, "the pointer and the register differ in type");
    model::Instruct(at, {model::Unit::LOAD}, &dst);  // the block that the address lies in
    if (model::BeginAccess(at, {model::Unit::LOAD}, &dst, &dst)) {
        model::LoadBytes(dst, 0, model::core->Find(address, sizeof(T), at), model::VECTOR, at);
    }
}

template <typename T, typename U, typename Index>
[[gnu::noinline]] void Gather(U& dst, T* base, Index& index, MaskReg& mask, MODEL_AT)
{
    static_assert(std::is_same_v<T, typename U::Element>, "the pointer and the register differ in type");
    const Index indices = index;
    if (!model::BeginAccess(at, {model::Unit::GATHER, 0, 2}, &dst, &indices, &mask)) {
        return;
    }
    dst.Fill(0);
    model::ForEachIndex(base, indices, mask, at, [&](int lane, model::Place from) {
        model::LoadBytes(dst, lane * sizeof(T), from, sizeof(T), at);
    });
}

template <typename T, typename U, typename Index>
[[gnu::noinline]] void Scatter(T* base, U& src, Index& index, MaskReg& mask, MODEL_AT)
{
    static_assert(std::is_same_v<T, typename U::Element>, "the pointer and the register differ in type");
    if (!model::BeginAccess(at, {model::Unit::GATHER, 0, 2}, nullptr, &src, &index, &mask)) {
        return;
    }
    model::NamedRegister lanes = src;
    model::ForEachIndex(base, index, mask, at, [&](int lane, model::Place to) {
        lanes.name = ++model::core->registers;  // lanes with one index land in no fixed order
        model::StoreBytes(to, lanes, src.data + lane * sizeof(T), src.poison + lane * sizeof(T), sizeof(T), at);
    });
}

}  // namespace AscendC::Reg
