"""The inputs that `verify` runs: sizes around a kernel's own, and inputs that have broken other softmax kernels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from codegen.chips import BLOCK_BYTES
from codegen.execute.arrays import Array, Shape, numpy_type, rounded
from codegen.spec import AdjustPair, AdjustSpec, Pair, SoftmaxSpec

INF, NAN = math.inf, math.nan


@dataclass(frozen=True)
class Case:
    name: str
    x: Array  # [A1, R, A0], of the input type


def _noise(*sizes: int) -> Array:
    """Wide enough that no constant passes, and that the max keeps rising from chunk to chunk."""
    return np.random.default_rng(sizes).normal(scale=3, size=sizes)


def _sizes(spec: SoftmaxSpec, chunk: int, tile: int) -> Iterator[tuple[str, Shape]]:
    a0 = 1 if spec.rows_only else tile + 1
    yield "one element", Shape(1, 1, 1)
    yield "R below a chunk", Shape(2, max(chunk - 1, 1), a0)
    yield "R at a chunk", Shape(2, chunk, a0)
    yield "R above a chunk", Shape(2, chunk + 1, a0)
    yield "R of several chunks", Shape(3, 3 * chunk + 2, a0)
    yield "rows below a vector", Shape(70, 63, 1)
    yield "rows of whole vectors", Shape(70, 128, 1)
    yield "rows above a vector", Shape(300, 197, 1)
    yield "many short rows", Shape(5000, 4, 1)
    if spec.rows_only:
        yield "tutorial rows", Shape(583, 931, 1)
        return
    yield "A0 below a tile", Shape(2, chunk + 2, tile - 1)
    yield "A0 at a tile", Shape(2, chunk + 2, tile)
    yield "A0 of several tiles", Shape(1, chunk + 2, 3 * tile + 5)
    yield "short R, wide", Shape(3, 9, 5000)
    yield "A0 of 2, under 32 bytes", Shape(3, 301, 2)
    yield "A0 of 3, under 32 bytes", Shape(70, 301, 3)
    yield "A0 of half a vector", Shape(130, 49, 32)
    yield "many small slabs", Shape(700, 5, 3)
    yield "past 65535 slabs", Shape(65536, 2, 2)
    yield "tall and narrow", Shape(5, 9001, 5)
    yield "template example", Shape(4, 2049, 256)


def _hard_slices(spec: SoftmaxSpec, pair: Pair, chunk: int) -> Iterator[tuple[str, list[Array | list[float]]]]:
    """Each is a few slices along R, to be laid side by side."""
    yield "masked first chunk", [[-INF] * chunk + [0], [-INF] * chunk + [-50]]
    yield "idle lanes, R = 3", [[-40, -41, -42], [0, 0, 0]]
    yield "masked first half", [np.r_[[-INF] * 10000, _noise(10000)]]
    for length in (127, 128):
        yield f"all masked, R = {length}", [[-INF] * length, _noise(length), [pair.input.lowest] * length]
    yield "NaN among -inf", [[-INF, NAN, -INF], [1, 2, 3], [pair.input.lowest, NAN, -INF]]
    yield "+inf beside others", [[1, 2, 3], [INF, 1, 2], [2, -INF, 1], [INF, INF, -INF]]
    late = np.stack([_noise(3 * chunk)] * 5)
    late[[0, 1, 3, 4], [0, -1, 0, -1]] = [INF, INF, NAN, NAN]
    yield "+inf or NaN in one chunk", list(late)
    for length in (512, 4096, 65536):
        yield f"sum of {length} ones", [np.zeros(length)]
    largest = -pair.input.lowest
    yield "huge values", [[min(1e8, largest)] * 2, [largest, -largest], [-80, 0]]
    for length in (1025, 65537):
        yield f"max last, R = {length}", [np.r_[np.zeros(length - 1), 20]]
    yield "nearly constant, R = 2^18", [np.r_[0.3, np.zeros(2**18 - 1)]]
    if spec.adjust:
        values = spec.adjust.values(pair.input)
        slices = [[-INF] * chunk + [value, -INF] for value in values] + [
            [value] * (chunk + 1) + [NAN] for value in values
        ]
        yield "slices to adjust", [*slices, _noise(chunk + 2), [values[0]] * (chunk + 1) + [largest]]


def softmax_cases(spec: SoftmaxSpec, pair: Pair, chunk: int, tile: int) -> Iterator[Case]:
    """`chunk` is the kernel's step along R, and `tile` its step along A0."""
    for name, shape in _sizes(spec, chunk, tile):
        yield Case(name, rounded(_noise(*shape), pair.input))
    for name, slices in _hard_slices(spec, pair, chunk):
        rows = rounded(np.array(slices, np.float64), pair.input)
        if spec.rows_only or spec.algorithm == "auto" or len(rows) == 1:
            yield Case(name + ", as rows" * (len(rows) > 1 and not spec.rows_only), rows[:, :, None])
        if not spec.rows_only and len(rows) > 1:
            yield Case(name, np.ascontiguousarray(rows.T[None]))


@dataclass(frozen=True)
class AdjustCase:
    name: str
    shape: Shape  # (m, k, 1)
    res: Array  # in the spec's layouts
    maxima: Array
    want: Array
    matched: bool


def adjust_cases(spec: AdjustSpec, pair: AdjustPair) -> Iterator[AdjustCase]:
    patterns = np.array(spec.adjust.bits(pair.max), f"u{pair.max.size}")
    # Off by one bit at either end: the next value, and the other sign.
    misses = np.setdiff1d(np.r_[patterns ^ 1, patterns ^ (1 << (8 * pair.max.size - 1)), patterns.max() + 1], patterns)
    nz = spec.res_layout == "NZ"
    for name, m, k, share in [
        ("one row", 1, 1, 1.0),
        ("no row matches", 32, 8, 0.0),
        ("every row matches", 300, 48, 1.0),
        ("rows under 32 bytes", 100, 3, 0.5),
        ("rows past a buffer", 5, 9001, 0.5),
        ("maxima past a buffer", 9000, 17, 0.3),
        ("long runs of matches", 3000, 40, 0.999),
    ]:
        k += -k % 16 * nz
        random = np.random.default_rng([m, k])
        chosen = random.random(m) < share
        bits = np.where(chosen, random.choice(patterns, m), random.choice(misses, m)).astype(patterns.dtype)
        if spec.max_layout == "block":  # only the first element of a block counts
            bits = np.c_[bits, np.full((m, BLOCK_BYTES // pair.max.size - 1), patterns[0])]
        res = rounded(random.random((m, k)), pair.res)
        want = rounded(np.where(chosen[:, None], spec.adjust.fill(pair.res), res), pair.res)
        if nz:
            res, want = (np.ascontiguousarray(a.reshape(m, -1, 16).transpose(1, 0, 2)) for a in (res, want))
        yield AdjustCase(name, Shape(m, k, 1), res, bits.view(numpy_type(pair.max)), want, bool(chosen.any()))
