"""The inputs that `verify` runs for adjust_softmax_res."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from codegen.arrays import Arrays, Shape, numpy_type, rounded
from codegen.ops.adjust_softmax_res.calls import nearest_shape, sizes
from codegen.ops.parts import Case, Steps
from codegen.spec import AdjustPair, AdjustSpec


def sample(spec: AdjustSpec, pair: AdjustPair, shape: Shape, matching: float = 0.5) -> Arrays:
    """`matching` is the share of the rows whose max is one of the spec's."""
    patterns = np.array(spec.adjust.bits(pair.max), f"u{pair.max.size}")
    # Off by one bit at either end: the next value, and the other sign.
    misses = np.setdiff1d(np.r_[patterns ^ 1, patterns ^ (1 << (8 * pair.max.size - 1)), patterns.max() + 1], patterns)
    random, m, operands = np.random.default_rng(shape), shape.a1, sizes(spec, pair, shape)
    bits = np.full(operands["max"], patterns[0])  # only the first element of a block counts, so the others match
    bits.reshape(m, -1)[:, 0] = np.where(
        random.random(m) < matching, random.choice(patterns, m), random.choice(misses, m)
    )
    return {"res": rounded(random.random(operands["res"]), pair.res), "max": bits.view(numpy_type(pair.max))}


def varied(spec: AdjustSpec, pair: AdjustPair, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Arrays]:
    yield sample(spec, pair, shape)
    yield sample(spec, pair, shape, matching=1)


def steps(spec: AdjustSpec) -> Steps:
    return Steps(chunk=8192, tile=1)


def _case(spec: AdjustSpec, pair: AdjustPair, name: str, m: int, k: int, matching: float) -> Case:
    shape = nearest_shape(spec, Shape(m, k, 1))
    return Case(name, shape, partial(sample, spec, pair, shape, matching))


def sized(spec: AdjustSpec, pair: AdjustPair, steps: Steps) -> Iterator[Case]:
    yield _case(spec, pair, "one row", 1, 1, matching=1)
    yield _case(spec, pair, "rows under 32 bytes", 100, 3, matching=0.5)
    yield _case(spec, pair, "rows past a buffer", 5, 9001, matching=0.5)
    yield _case(spec, pair, "maxima past a buffer", 9000, 17, matching=0.3)


def hard(spec: AdjustSpec, pair: AdjustPair, steps: Steps) -> Iterator[Case]:
    yield _case(spec, pair, "no row matches", 32, 8, matching=0)
    yield _case(spec, pair, "every row matches", 300, 48, matching=1)
    yield _case(spec, pair, "long runs of matches", 3000, 40, matching=0.999)


def typical_shapes(spec: AdjustSpec) -> list[Shape]:
    return [nearest_shape(spec, Shape(3000, 40, 1))]


def gradient_shapes(spec: AdjustSpec) -> dict[str, Shape]:
    return {}
