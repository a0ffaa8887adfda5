"""softmax in float64, and how far from it a result may be."""

import numpy as np

from codegen.arrays import Array, Arrays, Shape
from codegen.dtypes import DType
from codegen.ops.bounds import FLOOR, Comparison, nearest, ulp, worst_with_specials
from codegen.ops.softmax import masks
from codegen.spec import Pair, SoftmaxSpec


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    with np.errstate(all="ignore"):
        exps = np.exp(shifted(spec, inputs))
        return {"y": adjusted(spec, pair, inputs, exps / exps.sum(axis=1, keepdims=True))}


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


def scale_of(inputs: Arrays) -> float:
    return float(np.float32(inputs.get("scale", 1)))


def scores(spec: SoftmaxSpec, inputs: Arrays) -> tuple[Array, float]:
    """x with its mask, and the scale that is still to be applied. An added mask's sum is rounded to fp32."""
    x, scale = inputs["x"].astype(np.float64), scale_of(inputs)
    if spec.has_added_mask:
        added = masks.expanded(Shape(*x.shape), inputs).astype(np.float64)
        with np.errstate(all="ignore"):
            x, scale = (x * scale + added).astype(np.float32).astype(np.float64), 1
    return np.where(masks.dropped(spec, Shape(*x.shape), inputs), -np.inf, x) if spec.drops_elements else x, scale


def shifted(spec: SoftmaxSpec, inputs: Arrays) -> Array:
    x, scale = scores(spec, inputs)
    return np.asarray((x - x.max(axis=1, keepdims=True)) * scale)


def replaced(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Array:
    maxima = scores(spec, inputs)[0].max(axis=1, keepdims=True)
    return np.isin(maxima, spec.adjust.values(pair.input) if spec.adjust else ())


def adjusted(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, y: Array) -> Array:
    return np.where(replaced(spec, pair, inputs), spec.adjust.fill(pair.output), y) if spec.adjust else y
