// Copies between global memory and UB.
#pragma once

#include "tensor.h"

namespace AscendC {

struct DataCopyExtParams {
    using Stride = std::conditional_t<model::IS_950, int64_t, uint32_t>;

    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t length, Stride srcStride, Stride dstStride, uint32_t rsv)
        : blockCount(count), blockLen(length), srcStride(srcStride), dstStride(dstStride), rsv(rsv)
    {
    }

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;  // in bytes
    Stride srcStride = 0;   // strides are gaps: bytes in global memory, 32-byte blocks in UB
    Stride dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool isPad, uint8_t left, uint8_t right, T value)
        : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }

    bool isPad = false;
    uint8_t leftPadding = 0;  // in elements
    uint8_t rightPadding = 0;
    T paddingValue = 0;
};

#if __NPU_ARCH__ == 3510
enum class PaddingMode { Normal, Compact };
#endif

}  // namespace AscendC

namespace model {

struct Copy {
    Place ub;
    GlobalBuffer* gm;
    int64_t gmOffset, rows, rowBytes, gmGap, ubGap, elementSize;
    bool compact, bypassesL2;
    Where at;

    static int64_t WholeBlocks(int64_t bytes) { return (bytes + BLOCK - 1) / BLOCK * BLOCK; }

    // Checks the fields and counts the traffic. Returns whether there is data to move.
    bool Begin(pipe_t pipe) const
    {
        CheckRange(at, "blockCount", rows, 0, 4095);
        CheckRange(at, "blockLen", rowBytes, 0, 2097151);
        CheckRange(at, "the gap in global memory", gmGap, IS_950 && pipe == PIPE_MTE2 ? -rowBytes : 0, (1ll << 40) - 1);
        CheckRange(at, "the gap in UB", ubGap, 0, IS_950 ? 65535 : UINT32_MAX);
        if (rowBytes % elementSize != 0) {
            Fault(at, "field-range", "blockLen is %lld, but it counts bytes of whole elements", (long long)rowBytes);
        }
        if (rows == 0 || rowBytes == 0) {
            return false;
        }
        if (gm == nullptr) {
            Fault(at, "gm-bounds", "this GlobalTensor points into no buffer");
        }
        const int64_t runs = gmGap == 0 ? 1 : rows;
        for (int64_t run = 0; run < runs; ++run) {
            const int64_t first = gmOffset + run * (rowBytes + gmGap), last = first + rows / runs * rowBytes - 1;
            core->counts.bytes += (last / GM_LINE - first / GM_LINE + 1) * GM_LINE;
        }
        ++core->counts.copies;
        gm->bytesRead += pipe == PIPE_MTE2 ? rows * rowBytes : 0;
        core->pipes.Issue(pipe);
        if constexpr (RECORDS) {
            Record(pipe);
        }
        return !SKIPS_DATA;
    }

    // Rows that lie back to back in global memory make one run. On dav-2201 they must do so in UB too.
    void Record(pipe_t pipe) const
    {
        gm->CheckBounds(gmOffset, (rows - 1) * (rowBytes + gmGap) + rowBytes, "copies", at);
        const bool oneRun = gmGap == 0 && (IS_950 || (ubGap == 0 && rowBytes % BLOCK == 0));
        core->recorder.Add(Step::COPY, pipe, core->pipes).copy = {
            Recorder::AddressOf(gm, gm->size) + gmOffset,
            rowBytes + gmGap,
            oneRun ? rows * rowBytes : rowBytes,
            uint32_t(oneRun ? 1 : rows),
            bypassesL2,
            compact ? 1 : float(WholeBlocks(rowBytes)) / rowBytes};
    }

    // Whole blocks are written. What the data leaves over is poison, unless `padding` says what goes there.
    void In(int64_t left, int64_t right, const void* padding) const
    {
        CheckRange(at, "leftPadding, in bytes", left, 0, BLOCK);
        CheckRange(at, "rightPadding, in bytes", right, 0, BLOCK);
        const Poison slack = poisons.From("copy-slack", "the slack that a copy leaves after a row", at);
        for (int64_t row = 0, count = Begin(PIPE_MTE2) ? rows : 0; row < count; ++row) {
            const int64_t pitch = compact ? rowBytes : WholeBlocks(left + rowBytes + right) + ubGap * BLOCK;
            const Place place{ub.buffer, ub.offset + row * pitch};
            const int64_t span = WholeBlocks(place.offset + left + rowBytes + right) - place.offset;
            core->Touch(place, span, PIPE_MTE2, true, at);
            gm->Load(gmOffset + row * (rowBytes + gmGap), rowBytes, place.Data() + left, place.Poisons() + left, at);
            if (padding == nullptr && left == 0) {
                std::memset(place.Data() + rowBytes, 0xCD, span - rowBytes);
                std::memset(place.Poisons() + rowBytes, slack, span - rowBytes);
                continue;
            }
            for (int64_t byte = left != 0 ? 0 : rowBytes; byte < span; byte += byte + 1 == left ? rowBytes + 1 : 1) {
                place.Data()[byte] =
                    padding != nullptr ? static_cast<const uint8_t*>(padding)[byte % elementSize] : 0xCD;
                place.Poisons()[byte] = padding != nullptr ? 0 : slack;
            }
        }
    }

    void Out() const
    {
        for (int64_t row = 0, count = Begin(PIPE_MTE3) ? rows : 0; row < count; ++row) {
            const Place place{ub.buffer,
                              ub.offset + row * (compact ? rowBytes : WholeBlocks(rowBytes) + ubGap * BLOCK)};
            core->Touch(place, rowBytes, PIPE_MTE3, false, at);
            RequireClean(place.Poisons(), rowBytes, "a value copied out", at);
            gm->Store(gmOffset + row * (rowBytes + gmGap), rowBytes, place.Data(), at);
            if (row + 1 == count) {
                gm->lastStore = core->pipes.Now(PIPE_MTE3);
            }
        }
    }
};

template <typename T>
void CopyIn(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
            const AscendC::DataCopyExtParams& p, const AscendC::DataCopyPadExtParams<T>& pad, bool compact, Where at)
{
    if (!IS_950 && dst.position == AscendC::TPosition::VECCALC) {
        Fault(at, "copy-position", "this chip does not copy into a VECCALC tensor");
    }
    const int64_t left = compact ? 0 : pad.leftPadding * sizeof(T), right = compact ? 0 : pad.rightPadding * sizeof(T);
    const Copy copy{dst.Locate(BLOCK, at),     src.buffer, src.offset, p.blockCount,   p.blockLen, p.srcStride,
                    compact ? 0 : p.dstStride, sizeof(T),  compact,    src.bypassesL2, at};
    if (pad.isPad) {  // it stays, as if SetPadValue had set it
        Write(&core->padValue.emplace(), pad.paddingValue);
    }
    const void* preset = core->padValue ? &*core->padValue : nullptr;
    copy.In(left, right, pad.leftPadding + pad.rightPadding == 0 ? nullptr : preset);
}

template <typename T>
void CopyOut(const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
             const AscendC::DataCopyExtParams& p, bool compact, Where at)
{
    if (src.position == AscendC::TPosition::VECCALC) {
        Fault(at, "copy-position", "copies out start from VECIN or VECOUT, not from a VECCALC tensor");
    }
    Copy{src.Locate(BLOCK, at), dst.buffer, dst.offset, p.blockCount,   p.blockLen, p.dstStride,
         p.srcStride,           sizeof(T),  compact,    dst.bypassesL2, at}
        .Out();
}

template <typename T>
AscendC::DataCopyExtParams WholeBlockCopy(uint32_t count, Where at)
{
    if (count * sizeof(T) % BLOCK != 0) {
        Fault(at, "field-range", "DataCopy moves whole 32-byte blocks and would drop the end of %u elements", count);
    }
    return {1, uint32_t(count * sizeof(T)), 0, 0, 0};
}

}  // namespace model

namespace AscendC {

// The padding of a copy whose isPad is false.
template <typename T>
void SetPadValue(T value)
{
    model::Write(&model::core->padValue.emplace(), value);
}

#if __NPU_ARCH__ == 3510
template <typename T, PaddingMode MODE = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad, MODEL_AT)
{
    model::CopyIn(dst, src, params, pad, MODE == PaddingMode::Compact, at);
}

template <typename T, PaddingMode MODE = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params, MODEL_AT)
{
    model::CopyOut(dst, src, params, MODE == PaddingMode::Compact, at);
}
#else
template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad, MODEL_AT)
{
    model::CopyIn(dst, src, params, pad, false, at);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params, MODEL_AT)
{
    model::CopyOut(dst, src, params, false, at);
}
#endif

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count, MODEL_AT)
{
    model::CopyIn(dst, src, model::WholeBlockCopy<T>(count, at), {}, false, at);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, MODEL_AT)
{
    model::CopyOut(dst, src, model::WholeBlockCopy<T>(count, at), false, at);
}

}  // namespace AscendC
