"""The inputs that `verify` runs for softmax: sizes around a kernel's own, and values that broke other kernels."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from codegen.arrays import Array, Arrays, Shape, rounded
from codegen.ops.bounds import largest
from codegen.ops.parts import Case, Steps
from codegen.ops.softmax import options
from codegen.ops.softmax.calls import takes_only_rows
from codegen.spec import Pair, SoftmaxSpec
from codegen.spec.model import DEFAULT_CHUNK_R

INF, NAN = math.inf, math.nan


def noise(*sizes: int) -> Array:
    """Wide enough that no constant passes, and that the max keeps rising from chunk to chunk."""
    return np.random.default_rng(sizes).normal(scale=3, size=sizes)


def _sizes(spec: SoftmaxSpec, chunk: int, tile: int) -> Iterator[tuple[str, Shape]]:
    a0 = 1 if takes_only_rows(spec) else tile + 1
    yield "one element", Shape(1, 1, 1)
    yield "R below a chunk", Shape(2, max(chunk - 1, 1), a0)
    yield "R at a chunk", Shape(2, chunk, a0)
    yield "R above a chunk", Shape(2, chunk + 1, a0)
    yield "R of several chunks", Shape(3, 3 * chunk + 2, a0)
    yield "rows below a vector", Shape(70, 63, 1)
    yield "rows of whole vectors", Shape(70, 128, 1)
    yield "rows above a vector", Shape(300, 197, 1)
    yield "many short rows", Shape(5000, 4, 1)
    if takes_only_rows(spec):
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
    huge = largest(pair.input)
    yield "masked first chunk", [[-INF] * chunk + [0], [-INF] * chunk + [-50]]
    yield "idle lanes, R = 3", [[-40, -41, -42], [0, 0, 0]]
    yield "masked first half", [np.r_[[-INF] * 10000, noise(10000)]]
    for length in (127, 128):
        yield f"all masked, R = {length}", [[-INF] * length, noise(length), [-huge] * length]
    yield "NaN among -inf", [[-INF, NAN, -INF], [1, 2, 3], [-huge, NAN, -INF]]
    yield "+inf beside others", [[1, 2, 3], [INF, 1, 2], [2, -INF, 1], [INF, INF, -INF]]
    late = np.stack([noise(3 * chunk)] * 5)
    late[[0, 1, 3, 4], [0, -1, 0, -1]] = [INF, INF, NAN, NAN]
    yield "+inf or NaN in one chunk", list(late)
    for length in (512, 4096, 65536):
        yield f"sum of {length} ones", [np.zeros(length)]
    yield "huge values", [[min(1e8, huge)] * 2, [huge, -huge], [-80, 0]]
    for length in (1025, 65537):
        yield f"max last, R = {length}", [np.r_[np.zeros(length - 1), 20]]
    yield "nearly constant, R = 2^18", [np.r_[0.3, np.zeros(2**18 - 1)]]
    if spec.adjust:
        values = spec.adjust.values(pair.input)
        slices = [[-INF] * chunk + [value, -INF] for value in values] + [
            [value] * (chunk + 1) + [NAN] for value in values
        ]
        yield "slices to adjust", [*slices, noise(chunk + 2), [values[0]] * (chunk + 1) + [huge]]
        if isinstance(to := spec.adjust.to, float) and 1e-3 < (probability := math.exp(to) if to < 0 else to) <= 1:
            length = round(1 / probability)
            yield "a true result that equals `to`", [np.zeros(length), [values[0]] * length]


def sample(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> Arrays:
    return options.seeded(spec, pair, noise(*shape))


def varied(spec: SoftmaxSpec, pair: Pair, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Arrays]:
    """A wrong max gives the right result unless the exps overflow or vanish, so it takes far values to show one."""
    random, (a1, r, a0) = np.random.default_rng(shape), shape
    # Each slice has its own level, and rises or falls along R, so that partial sums must be rescaled.
    slopes = random.uniform(-6, 6, (a1, 1, a0)) * np.linspace(0, 1, r)[:, None]
    x = noise(*shape) + slopes + random.choice([-120, 0, 0, 120], (a1, 1, a0))
    few = a1 * a0 < 16
    if few:
        yield options.seeded(spec, pair, x, sizes)
    filled = [-INF, *(spec.adjust.values(pair.input) if spec.adjust else ())]
    for index in random.permutation(a1 * a0)[: a1 * a0 if few else min(a1 * a0 // 2, 200)]:
        values, kind = x[index // a0, :, index % a0], random.integers(8)
        place = random.choice([0, r - 1, *random.integers(r, size=3)])
        if kind < 4:
            values[place] += 150
        elif kind == 4:
            values[place] = random.choice([NAN, INF])
        elif kind == 5:
            values[:] = random.choice(filled)
        else:
            values[slice(place) if kind == 6 else slice(place + 1, r)] = -INF
    yield options.seeded(spec, pair, x, sizes)


def steps(spec: SoftmaxSpec) -> Steps:
    return Steps(
        spec.chunk_r or (8192 if takes_only_rows(spec) else DEFAULT_CHUNK_R), max(min(spec.chunk.a0 or 64, 64), 2)
    )


def sized(spec: SoftmaxSpec, pair: Pair, steps: Steps) -> Iterator[Case]:
    for name, shape in _sizes(spec, *steps):
        yield Case(name, shape, partial(sample, spec, pair, shape))
    for name, sizes, mask in options.attention_sizes(spec):
        x = noise(math.prod(sizes[:-1]), sizes[-1], 1)
        yield Case(name, Shape(*x.shape), partial(options.seeded, spec, pair, x, sizes, mask))


def laid_out(spec: SoftmaxSpec, name: str, rows: Array, others: Arrays) -> Iterator[Case]:
    """The slices as rows, as columns, or both. `others` are the other inputs."""
    takes_columns = not takes_only_rows(spec) and len(rows) > 1
    layouts = {name: rows.T[None]} if takes_columns else {}
    if not takes_columns or spec.algorithm == "auto":
        layouts = {name + ", as rows" * takes_columns: rows[:, :, None]} | layouts
    for title, x in layouts.items():
        yield Case(title, Shape(*x.shape), (others | {"x": np.ascontiguousarray(x)}).copy)


def hard(spec: SoftmaxSpec, pair: Pair, steps: Steps) -> Iterator[Case]:
    for name, slices in _hard_slices(spec, pair, steps.chunk):
        rows = rounded(np.array(slices, np.float64), pair.input)
        nothing_hidden = options.masked(spec, pair, (len(rows), 1, rows.shape[1]), False)
        yield from laid_out(spec, name, rows, nothing_hidden | options.scaled(spec, options.safe_scale(spec)))
    for name, inputs in options.hard(spec, pair):
        yield Case(name, Shape(*inputs["x"].shape), inputs.copy)
    if not takes_only_rows(spec):
        yield Case("drift: one large value, then zeros", Shape(1, 2**18, 8), partial(_drift, pair))


def _drift(pair: Pair) -> Arrays:
    """Adding the same small term again and again rounds the same way each time."""
    x = np.zeros((1, 2**18, 8), np.float32)
    x[0, 0] = np.random.default_rng(0).uniform(8, 18, 8)
    return {"x": rounded(x, pair.input)}


def typical_shapes(spec: SoftmaxSpec) -> list[Shape]:
    rows, columns, split = Shape(4096, 4096, 1), Shape(32, 1000, 1024), Shape(1, 131072, 64)
    if spec.hides_elements:
        return [Shape(8 * 32 * 2048, 2048, 1), Shape(2048, 65536, 1), Shape(8, 131072, 1)]
    return [rows, columns, split] if spec.algorithm == "auto" else [rows if takes_only_rows(spec) else columns]


def gradient_shapes(spec: SoftmaxSpec) -> dict[str, Shape]:
    if spec.autograd and spec.hides_elements:
        return {"rows": Shape(18, 50, 1), "split": Shape(2, 33000, 1)}
    return {"rows": Shape(9, 50, 1), "columns": Shape(2, 37, 70), "split": Shape(2, 4100, 9)} if spec.autograd else {}
