// The experiments on copies: reading a matrix in tiles, and streaming tensors through the vector pipe.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

// Each core reads its rows of a matrix of halves, tile by tile, and computes nothing. The columns are cut into `bands`,
// and each band is read `passes` times before the next.
inline void ReadMatrix(GlobalTensor<half> x, uint32_t rows, uint32_t columns, uint16_t tileRows, uint32_t tileColumns,
                       uint32_t bands, uint32_t passes)
{
    const LocalTensor<half> tile(TPosition::VECIN, 0, tileRows * tileColumns);
    const uint32_t ownRows = rows / GetBlockNum(), bandColumns = columns / bands;
    for (uint32_t turn = 0; turn < bands * passes; ++turn) {
        const uint64_t corner = GetBlockIdx() * ownRows * columns + turn / passes * bandColumns;
        for (uint32_t row = 0; row < ownRows; row += tileRows) {
            for (uint32_t column = 0; column < bandColumns; column += tileColumns) {
                const uint32_t width = std::min(tileColumns, bandColumns - column);
                const DataCopyExtParams copy(tileRows, width * sizeof(half), (columns - width) * sizeof(half), 0, 0);
                DataCopyPad(tile, x[corner + row * columns + column], copy, {});
            }
        }
    }
}

// Each core takes an even share of `count` elements in chunks, and calls `compute(result, inputs, length)` on each.
// The inputs of a chunk lie side by side in one buffer.
template <typename T, size_t INPUTS, typename Compute>
void Stream(std::array<GlobalTensor<T>, INPUTS> inputs, GlobalTensor<T> output, uint32_t count, uint32_t chunk,
            uint8_t buffers, Compute compute)
{
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, buffers, INPUTS * chunk * sizeof(T));
    pipe.InitBuffer(out, buffers, chunk * sizeof(T));
    constexpr uint32_t ROW = 8192;
    const uint32_t first = count / ROW * GetBlockIdx() / GetBlockNum() * ROW;
    const uint32_t end = count / ROW * (GetBlockIdx() + 1) / GetBlockNum() * ROW;
    for (uint32_t done = first; done < end; done += chunk) {
        const uint32_t length = std::min(chunk, end - done);
        LocalTensor<T> from = in.AllocTensor<T>();
        for (size_t i = 0; i < INPUTS; ++i) {
            DataCopy(from[i * chunk], inputs[i][done], length);
        }
        in.EnQue(from);
        from = in.DeQue<T>();
        LocalTensor<T> to = out.AllocTensor<T>();
        compute(to, from, length);
        in.FreeTensor(from);
        out.EnQue(to);
        to = out.DeQue<T>();
        DataCopy(output[done], to, length);
        out.FreeTensor(to);
    }
}
