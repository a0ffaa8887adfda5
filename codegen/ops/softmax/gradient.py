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
    """Some are NaN or infinite where they must not be used: in a filled slice, and where softmax hides an element."""
    shape = Shape(*inputs["x"].shape)
    random = np.random.default_rng(shape)
    dy, unused = random.normal(1, 2, shape), np.zeros(shape, bool)
    if spec.op == "softmax" and spec.drops_elements:
        unused |= masks.dropped(spec, shape, inputs)
    if spec.adjust and shape.r:
        unused |= replaced(spec, pair, inputs)[:, None]
    spoilt = unused & (random.random(shape) < 0.3) if unused.any() else unused
    dy[spoilt] = random.choice([np.nan, np.inf, -np.inf], np.count_nonzero(spoilt))
    return {"dy": rounded(dy, pair.output)}


def saved(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, results: Arrays | None = None) -> Arrays:
    """The gradient is held to the y that it is given."""
    right = reference_of(spec).expected(spec, pair, inputs)
    return right | (results or {"y": rounded(right["y"], pair.output)})


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    dy, y = (inputs[name].astype(np.float64) for name in ("dy", "y"))
    with np.errstate(all="ignore"):
        terms = np.where(masks.dropped(spec, Shape(*y.shape), inputs), 0, y * dy)
        return from_terms(spec, inputs, terms, weights=y)


def from_terms(spec: SoftmaxSpec, inputs: Arrays, terms: Array, weights: Array) -> Arrays:
    """dx = scale * (terms - weights * sum(terms)), within 2e-5 of what it is made of."""
    scale, total = scale_of(inputs), np.abs(terms).sum(axis=1, keepdims=True)
    dx = scale * (terms - weights * terms.sum(axis=1, keepdims=True))
    bound = scale * (2e-5 * (np.abs(terms) + weights * total) + FLOOR * (1 + total))
    is_zero = masks.dropped(spec, Shape(*dx.shape), inputs)
    if spec.adjust:
        is_zero = is_zero | (inputs["replaced"][:, None] != 0)
    return {"dx": np.where(is_zero, 0, dx), "bound": np.where(is_zero, 0, bound)}
