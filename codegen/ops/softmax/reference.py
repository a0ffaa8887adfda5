"""softmax in float64, and how far from it a result may be."""

import numpy as np

from codegen.arrays import Array, Arrays
from codegen.dtypes import DType
from codegen.ops.bounds import Comparison, largest, nearest, ulp, worst
from codegen.spec import Pair, SoftmaxSpec

FLOOR = 1e-37  # a smaller probability may become 0


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    x = inputs["x"].astype(np.float64)
    with np.errstate(all="ignore"):
        exps = np.exp(x - x.max(axis=1, keepdims=True))
        return {"y": adjusted(spec, pair, x, exps / exps.sum(axis=1, keepdims=True))}


def compare(spec: SoftmaxSpec, pair: Pair, got: Arrays, want: Arrays) -> Comparison:
    """No bound is absolute, since on a long row an output of zeros would pass that."""
    with np.errstate(all="ignore"):
        y, right = got["y"].astype(np.float64), want["y"]
        if pair.output is DType.FP32:
            bound = np.abs(right) * (2e-5 if right.shape[1] <= 2**18 else 1e-4)
        else:
            closest = nearest(right, pair.output)
            bound = np.abs(closest + np.copysign(ulp(closest, pair.output), y - right) - right)
        ratios = np.abs(y - right) / bound
        ratios[(np.abs(right) < FLOOR) & (right != 0) & (y >= 0) & (y <= 1.01 * FLOOR)] = 0
        ratios[(right == 0) & (y != 0)] = np.inf
    return worst_with_specials(ratios, y, right, pair.output)


def compare_gradient(spec: SoftmaxSpec, pair: Pair, x: Array, y: Array, dy: Array, dx: Array) -> Comparison:
    y = y.astype(np.float64)
    with np.errstate(all="ignore"):
        return compare_terms(spec, pair, x, dx, terms=y * dy.astype(np.float64), weights=y)


def adjusted(spec: SoftmaxSpec, pair: Pair, x: Array, y: Array) -> Array:
    return np.where(_replaced(spec, pair, x), spec.adjust.fill(pair.output), y) if spec.adjust else y


def _replaced(spec: SoftmaxSpec, pair: Pair, x: Array) -> Array:
    return np.isin(x.max(axis=1, keepdims=True), spec.adjust.values(pair.input) if spec.adjust else ())


def worst_with_specials(ratios: Array, got: Array, want: Array, dtype: DType) -> Comparison:
    """Where the right answer is NaN, or rounds to an infinity, nothing else will do."""
    exact, special = got == want, ~(np.abs(want) <= largest(dtype))
    with np.errstate(all="ignore"):
        closest = nearest(want[special], dtype)
    exact[special] = (got[special] == closest) | (np.isnan(got[special]) & np.isnan(closest))
    ratios[special] = np.where(np.isfinite(closest), ratios[special], np.inf)
    ratios[np.isnan(ratios)] = np.inf
    return worst(np.where(exact, 0, ratios), got, want)


def compare_terms(spec: SoftmaxSpec, pair: Pair, x: Array, dx: Array, terms: Array, weights: Array) -> Comparison:
    """Holds dx to terms - weights * sum(terms): within 2e-5 of what it is made of, plus its rounding."""
    dx, replaced = dx.astype(np.float64), _replaced(spec, pair, x.astype(np.float64))
    want = np.where(replaced, 0, terms - weights * terms.sum(axis=1, keepdims=True))
    bound = np.where(replaced, 0, 2e-5 * (np.abs(terms) + weights * np.abs(terms).sum(axis=1, keepdims=True)))
    ratios = np.nan_to_num(np.abs(dx - want) / (bound + ulp(want, pair.input) + FLOOR), nan=np.inf)
    return worst(np.where(np.isnan(dx) & np.isnan(want), 0, ratios), dx, want)
