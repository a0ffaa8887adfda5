"""The scales and masks of softmax's cases, for the specs that have them."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from codegen.arrays import Array, Arrays, Shape, rounded
from codegen.dtypes import DType
from codegen.ops.softmax import ADDED_MASK, masks
from codegen.ops.softmax.adjust import mask_maxima
from codegen.spec import Pair, SoftmaxSpec

INF, NAN = math.inf, math.nan
TEMPERATURE = 0.7


def scaled(spec: SoftmaxSpec, scale: float) -> Arrays:
    return {"scale": np.asarray(scale, np.float32)} if spec.scale else {}


def safe_scale(spec: SoftmaxSpec) -> float:
    """For large values. scale * x + mask may be rounded once or twice, which is the same only for a power of two."""
    return 2 if spec.has_added_mask else 1 / TEMPERATURE


def _mask_type(pair: Pair) -> DType:
    return DType(ADDED_MASK.dtype(pair))


def masked(spec: SoftmaxSpec, pair: Pair, sizes: Sequence[int], hidden: ArrayLike, bias: ArrayLike = 0) -> Arrays:
    """The spec's kind of mask, which hides these elements of an x of these sizes."""
    if spec.has_added_mask:
        return masks.arguments(sizes, rounded(np.where(hidden, -INF, bias), _mask_type(pair)))
    mask = np.equal(hidden, spec.mask == "drop") if spec.mask else None
    return masks.arguments(sizes, mask) if spec.hides_elements else {}


def seeded(spec: SoftmaxSpec, pair: Pair, x: Array, sizes: Sequence[int] = (), mask: Sequence[int] = ()) -> Arrays:
    """x with a scale and a mask. Chance picks the sizes of x and of the mask, unless they are given."""
    random, shape = np.random.default_rng(x.shape), Shape(*x.shape)
    is_small = x.size and np.abs(x).max() < 30
    scale = random.choice([1 / TEMPERATURE, 0.3, 1]) if is_small else safe_scale(spec) / random.choice([1, 8])
    inputs = scaled(spec, scale)
    if spec.hides_elements:
        sizes = sizes or (*_factors(shape.a1, random), shape.r)
        mask = mask or (*(size if random.random() < 0.6 else 1 for size in sizes[:-1]), shape.r)
        inputs |= masked(spec, pair, sizes, _hidden(mask, random), random.normal(size=mask))
        spoilt = masks.dropped(spec, shape, inputs) & (random.random(shape) < 0.3)
        x = np.where(spoilt, random.choice([NAN, INF, 1000], shape), x)
    return inputs | {"x": rounded(x, pair.input)}


def _factors(rows: int, random: np.random.Generator) -> tuple[int, int, int]:
    def divisor(number: int) -> int:
        return int(random.choice(np.flatnonzero(number % np.arange(1, number + 1) == 0) + 1)) if number else 1

    queries = max(divisor(rows), divisor(rows))
    heads = divisor(rows // queries)
    return rows // queries // heads, heads, queries


def _hidden(sizes: Sequence[int], random: np.random.Generator) -> Array:
    """Scattered elements, padding at either end of some rows, and among several rows a few with nothing left."""
    kinds, ends = random.random((2, *sizes[:-1], 1))
    before = np.arange(sizes[-1]) < np.floor(ends * sizes[-1])
    scattered = (random.random(sizes) < 0.25) & (sizes[-1] > 1)
    whole = (kinds > 0.95) & (kinds.size > 3)
    return np.asarray(np.where(kinds < 0.2, before, np.where(kinds < 0.4, before[..., ::-1], scattered)) | whole)


def attention_sizes(spec: SoftmaxSpec) -> Iterator[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """The sizes of x, and of its mask."""
    for mask in product((2, 1), (3, 1), (5, 1), (70,)) if spec.mask else ():
        yield "each way to broadcast", (2, 3, 5, 70), mask
    if spec.hides_elements:
        yield "as many queries as keys", (1, 2, 131, 131), (1, 1, 131, 131)
        yield "more queries than keys", (2, 1, 150, 67), (2, 1, 1, 67)
        yield "queries of long rows", (1, 2, 3, 9001), (1, 1, 3, 9001)
        yield "one query of a longer row", (1, 2, 1, 40000), (1, 1, 1, 40000)


def hard(spec: SoftmaxSpec, pair: Pair) -> Iterator[tuple[str, Arrays]]:
    def case(x: object, hidden: ArrayLike = False, scale: float = 1, bias: ArrayLike = 0) -> Arrays:
        values = rounded(np.array(x, np.float64), pair.input)
        found = masked(spec, pair, values.shape, hidden, bias) | scaled(spec, scale)
        return found | {"x": values.reshape(-1, values.shape[-1], 1)}

    for length in (3, 30000) if spec.scale else ():
        yield f"a scale of 1000, R = {length}", case(np.r_[37, [-5] * (length - 1)], scale=1000)
    if spec.scale:
        yield "a tiny scale", case([[[-INF, 0, 6e4]], [[1, 2, 3]]], scale=2**-100)
    if spec.has_bool_mask:
        yield "hidden elements are huge or NaN", case([[[0, 1000, 0]], [[0, NAN, 0]], [[0, INF, 0]]], [0, 1, 0])
    if spec.mask:
        yield "scores below any stand-in for -inf", case([-60000, -60001, 0], [0, 0, 1])
        yield "a mask with one head", case(np.zeros((1, 2, 1, 2)), [[[[0, 1]]]])
        yield "a mask hides the first parts", case(np.zeros(30000), np.arange(30000) < 29000)
        for length in (4, 30000):
            x = np.resize([1.0, 5, 2, 3], (6, 1, length))
            x[1, 0, 0], x[2, 0, -1], x[3] = NAN, INF, -INF
            hidden = np.ones(x.shape, bool)
            hidden[3], hidden[4, 0, 0], hidden[5, 0, -1] = False, False, False
            yield f"rows with nothing left, or nearly, R = {length}", case(x, hidden)
            for value in mask_maxima(spec)[_mask_type(pair)][1:] if spec.adjust else ():
                yield f"a mask of {value:.3g}, R = {length}", case(x, bias=np.where(hidden, value, 0))
    if spec.causal:
        yield "the causal corner, one query", case(np.zeros((1, 4)))
        yield "the causal corner, few keys", case(np.zeros((3, 2)))
