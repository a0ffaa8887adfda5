"""softmax's backward in float64."""

import numpy as np

from codegen.arrays import Array, Arrays, Shape, rounded
from codegen.ops.bounds import FLOOR, compare_gradient
from codegen.ops.parts import reference_of
from codegen.ops.softmax import masks
from codegen.ops.softmax.reference import replaced, scale_of
from codegen.spec import Pair, SoftmaxSpec

__all__ = ["compare", "expected", "incoming", "saved"]
compare = compare_gradient


def incoming(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    sizes = inputs["x"].shape
    return {"dy": rounded(np.random.default_rng(sizes).normal(1, 2, sizes), pair.output)}


def saved(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, results: Arrays | None = None) -> Arrays:
    """The gradient is held to the y that it is given. A module also remembers which slices `adjust` filled."""
    if results:
        return results | {"replaced": replaced(spec, pair, inputs)}
    return {"y": rounded(reference_of(spec).expected(spec, pair, inputs)["y"], pair.output)}


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    y = inputs["y"].astype(np.float64)
    with np.errstate(all="ignore"):
        return from_terms(spec, pair, inputs, terms=y * inputs["dy"].astype(np.float64), weights=y)


def from_terms(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, terms: Array, weights: Array) -> Arrays:
    """dx = scale * (terms - weights * sum(terms)), within 2e-5 of what it is made of."""
    y, scale = inputs["y"].astype(np.float64), scale_of(inputs)
    dx = scale * (terms - weights * terms.sum(axis=1, keepdims=True))
    total = np.abs(terms).sum(axis=1, keepdims=True)
    bound = scale * (2e-5 * (np.abs(terms) + weights * total) + FLOOR * (1 + total))
    if spec.drops_elements:
        dropped = masks.dropped(spec, Shape(*y.shape), inputs)
        bound = np.where(dropped, np.where(np.isnan(dx), np.inf, 0), bound)  # in a slice of NaN, it may be NaN or 0
        dx = np.where(dropped, 0, dx)
    if spec.adjust:
        fill = spec.adjust.fill(pair.output)
        filled = inputs.get("replaced", (np.isnan(y) if np.isnan(fill) else y == fill).all(axis=1, keepdims=True))
        dx, bound = np.where(filled, 0, dx), np.where(filled, 0, bound)
    return {"dx": dx, "bound": bound}
