"""softmax in float64, and how far from it a result may be."""

import numpy as np

from codegen.arrays import Array, Arrays, Shape
from codegen.dtypes import DType
from codegen.ops.bounds import FLOOR, Comparison, compare_exactly, nearest, ulp, worst_with_specials
from codegen.ops.softmax import ADDED_MASK, masks
from codegen.ops.softmax.adjust import mask_maxima
from codegen.spec import Pair, SoftmaxSpec


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    with np.errstate(all="ignore"):
        exps = np.exp(shifted(spec, inputs))
        return adjusted(spec, pair, inputs, exps / exps.sum(axis=1, keepdims=True))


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
    return with_flags(worst_with_specials(ratios, y, right, pair.output), got, want)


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
    """Which slices `adjust` fills, as [A1, A0]."""
    assert spec.adjust
    found = np.isin(scores(spec, inputs)[0].max(axis=1), spec.adjust.values(pair.input))
    if spec.hides_elements:
        shape = Shape(*inputs["x"].shape)
        added = masks.expanded(shape, inputs).astype(np.float64) if spec.has_added_mask else 0
        visible = np.where(masks.dropped(spec, shape, inputs), -np.inf, added)
        found |= np.isin(visible.max(axis=1), mask_maxima(spec)[DType(ADDED_MASK.dtype(pair))])
    return found


def adjusted(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, y: Array) -> Arrays:
    """The outputs, from y as it is without `adjust`."""
    if not spec.adjust:
        return {"y": y}
    flags = replaced(spec, pair, inputs)
    return {"y": np.where(flags[:, None], spec.adjust.fill(pair.output), y), "replaced": flags.astype(np.float32)}


def with_flags(of_y: Comparison, got: Arrays, want: Arrays) -> Comparison:
    """Also compares `replaced`, if the kernel shows it. A module in PyTorch does not."""
    if of_y.passed and "replaced" in got:
        of_flags = compare_exactly(got["replaced"], want["replaced"]).of("replaced")
        return of_y if of_flags.passed else of_flags
    return of_y
