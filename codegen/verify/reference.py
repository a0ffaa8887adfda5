"""The right answer in float64, and how far from it a result may be."""

from dataclasses import dataclass

import numpy as np

from codegen.dtypes import DType
from codegen.execute.arrays import Array, rounded
from codegen.spec import Pair, SoftmaxSpec

FLOOR = 1e-37  # a smaller probability may become 0


def expected(spec: SoftmaxSpec, pair: Pair, x: Array) -> Array:
    """The op along axis 1 of x, which is [A1, R, A0]."""
    with np.errstate(all="ignore"):
        x = x.astype(np.float64)
        top = x.max(axis=1, keepdims=True)
        total = np.exp(x - top).sum(axis=1, keepdims=True)
        want = x - top - np.log(total) if spec.op == "log_softmax" else np.exp(x - top) / total
    if spec.adjust:
        want = np.where(np.isin(top, spec.adjust.values(pair.input)), spec.adjust.fill(pair.output), want)
    return np.asarray(want)


@dataclass(frozen=True)
class Comparison:
    """The element that is furthest out, relative to its bound."""

    ratio: float  # its error over its bound; above 1 is a failure
    index: tuple[int, ...]
    got: float
    want: float

    @property
    def passed(self) -> bool:
        return self.ratio <= 1

    def __str__(self) -> str:
        return f"at index {list(self.index)} got {self.got:.9g}, wanted {self.want:.9g}"


def worst(ratios: Array, got: Array, want: Array) -> Comparison:
    index = tuple(map(int, np.unravel_index(np.argmax(ratios), ratios.shape)))
    return Comparison(float(ratios[index]), index, float(got[index]), float(want[index]))


def compare(spec: SoftmaxSpec, dtype: DType, got: Array, want: Array) -> Comparison:
    """Holds `got`, of the output type `dtype`, to the promised bound. No bound on a softmax is absolute."""
    with np.errstate(all="ignore"):
        got = got.astype(np.float64)
        nearest = rounded(want, dtype).astype(np.float64)
        if spec.op == "log_softmax":
            ratios = np.abs(got - want) / (
                2e-5 * np.maximum(1, np.abs(want)) + _ulp(nearest, dtype) * (dtype.size == 2)
            )
        elif dtype is DType.FP32:
            ratios = np.abs(got - want) / (np.abs(want) * (2e-5 if want.shape[1] <= 2**18 else 1e-4))
        else:
            furthest = nearest + np.copysign(_ulp(nearest, dtype), got - want)
            ratios = np.abs(got - want) / np.abs(furthest - want)
        if spec.op == "softmax":
            ratios[(np.abs(want) < FLOOR) & (want != 0) & (got >= 0) & (got <= 1.01 * FLOOR)] = 0
            ratios[(want == 0) & (got != 0)] = np.inf
        ratios[~np.isfinite(nearest) | np.isnan(ratios)] = np.inf
        exact = (got == want) | (np.isinf(got) & (got == nearest)) | (np.isnan(got) & np.isnan(want))
    return worst(np.where(exact, 0, ratios), got, want)


def _ulp(values: Array, dtype: DType) -> Array:
    epsilon = dtype.from_bits(dtype.to_bits(1) + 1) - 1
    smallest_normal = dtype.from_bits(1) / epsilon
    return np.asarray(np.ldexp(epsilon, np.frexp(np.maximum(np.abs(values), smallest_normal))[1] - 1))


def compare_exactly(got: Array, want: Array) -> Comparison:
    return worst(np.where((got == want) | (np.isnan(got) & np.isnan(want)), 0, np.inf), got, want)


def compare_gradient(spec: SoftmaxSpec, pair: Pair, x: Array, y: Array, dy: Array, dx: Array) -> Comparison:
    """Holds `dx` to the gradient at the kernel's own `y`: 2e-5 of the terms that it is made of, plus its rounding."""
    x, y, dy, dx = (array.astype(np.float64) for array in (x, y, dy, dx))
    with np.errstate(all="ignore"):
        weight, own, terms = (np.exp(y), dy, dy) if spec.op == "log_softmax" else (y, y * dy, y * dy)
        want = own - weight * terms.sum(axis=1, keepdims=True)
        bound = 2e-5 * (np.abs(own) + weight * np.abs(terms).sum(axis=1, keepdims=True))
        if spec.adjust:
            replaced = np.isin(x.max(axis=1, keepdims=True), spec.adjust.values(pair.input))
            want, bound = np.where(replaced, 0, want), np.where(replaced, 0, bound)
        ratios = np.nan_to_num(np.abs(dx - want) / (bound + _ulp(want, pair.input) + FLOOR), nan=np.inf)
    return worst(np.where(np.isnan(dx) & np.isnan(want), 0, ratios), dx, want)
