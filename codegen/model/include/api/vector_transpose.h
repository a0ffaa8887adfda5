// dav-2201: TransDataTo5HD, which transposes 16 blocks of 32 bytes in each repeat.
#pragma once

#include "vector_repeats.h"

namespace AscendC {

constexpr uint8_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;  // for 8-bit elements, which are not modelled
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;  // in blocks
};

// Element j of every source block goes to destination block j or, for 32-bit elements, to blocks 2j and 2j + 1.
template <typename T>
void TransDataTo5HD(uint64_t destinations[16], uint64_t sources[16], const TransDataTo5HDParams& p, MODEL_AT)
{
    using namespace model;
    static_assert(ONE_OF<T, int16_t, uint16_t, half, int32_t, uint32_t, float>,
                  "TransDataTo5HD does not support this element type on dav-2201, or it is not modelled");
    core->pipes.calls += 4;  // each list is moved into two address registers
    if (!BeginInstruction({Unit::ARITHMETIC, SUM.latency, 16 * BLOCK / VECTOR}, p.repeatTimes)) {
        return;
    }
    for (int repeat = 0; repeat < p.repeatTimes; ++repeat) {
        const auto touch = [&](uint64_t address, int stride, bool writes) {
            const int steps = p.repeatTimes == 1 ? 1 : repeat;  // a single repeat starts one stride further on
            const Place first = core->Find(reinterpret_cast<void*>(address), BLOCK, at);
            const Place block{first.buffer, first.offset + steps * stride * BLOCK};
            if (block.offset >= 0 && block.offset < block.buffer.size) {
                const BlockHistory& past = block.buffer.history[block.offset / BLOCK];
                const uint32_t now = core->pipes.Now(PIPE_V);
                if (writes ? past.lastRead[PIPE_V] == now : past.writer == PIPE_V && past.lastWrite == now) {
                    Fault(at, "overlap", "the sources and the destinations of a transposition overlap");
                }
            }
            core->Touch(block, BLOCK, PIPE_V, writes, at);
            return block;
        };
        uint8_t data[16 * BLOCK];
        Poison poison[16 * BLOCK];
        for (int row = 0; row < 16; ++row) {
            const Place from = touch(sources[row], p.srcRepStride, false);
            for (size_t byte = 0; byte < BLOCK; byte += sizeof(T)) {
                std::memcpy(data + 16 * byte + row * sizeof(T), from.Data() + byte, sizeof(T));
                std::memcpy(poison + 16 * byte + row * sizeof(T), from.Poisons() + byte, sizeof(T));
            }
        }
        for (int block = 0; block < 16; ++block) {
            const Place to = touch(destinations[block], p.dstRepStride, true);
            std::memcpy(to.Data(), data + block * BLOCK, BLOCK);
            std::memcpy(to.Poisons(), poison + block * BLOCK, BLOCK);
        }
    }
}

}  // namespace AscendC
