"""The fused ops' backward in float64."""

import numpy as np

from codegen.arrays import Arrays, rounded
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.bounds import FLOOR, compare_gradient
from codegen.ops.log_prob.reference import CAP_BOUND, distribution, scores
from codegen.ops.softmax.reference import scale_of
from codegen.spec import Pair, SoftmaxSpec

__all__ = ["compare", "expected", "incoming", "saved"]
compare = compare_gradient


def incoming(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    """Some are NaN where a slice is ignored, which must not reach dx, and some are 0. A case may bring its own."""
    random, (a1, _, a0) = np.random.default_rng(inputs["x"].shape), inputs["x"].shape
    ignored = inputs["index"] == inputs["ignore_index"] if "index" in inputs else False
    spoilt = np.where(ignored & (random.random((a1, a0)) < 0.5), np.nan, 0)
    share_of_zeros = 0.1 if a1 * a0 >= 16 else 0  # a 0 would hide one of too few slices
    unused, found = random.random((a1, a0)) < share_of_zeros, {}
    for name in gradient_names(spec):
        is_zero = unused | (random.random((a1, a0)) < share_of_zeros)
        drawn = np.where(is_zero, 0, random.normal(1, 2, (a1, a0))) + spoilt
        found[name] = inputs.get(name, rounded(drawn, DType.FP32))
    return found


def gradient_names(spec: SoftmaxSpec) -> list[str]:
    return [f"d_{result.name}" for result in op_of(spec).results]


def saved(spec: SoftmaxSpec, pair: Pair, inputs: Arrays, results: Arrays | None = None) -> Arrays:
    found = distribution(inputs)
    values = {"x_max": found.x_max, "log_sum": found.log_sum, "entropy": found.entropy}
    return {name: rounded(np.where(found.ignored, 0, each)[:, 0], DType.FP32) for name, each in values.items()}


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    """From x itself, and not from what was saved. dx is within 5e-5 of what it is made of."""
    found, scale, derivative = distribution(inputs), scale_of(inputs), scores(inputs)[1]
    d_logsumexp, d_log_prob, d_loss, d_entropy = (
        inputs[name].astype(np.float64)[:, None] if name in inputs else 0
        for name in ("d_logsumexp", "d_log_prob", "d_loss", "d_entropy")
    )
    d_log_prob = d_log_prob - d_loss
    smoothing = float(inputs.get("label_smoothing", 0))
    target = (1 - smoothing) * found.chosen + smoothing / max(found.p.shape[1], 1)
    with np.errstate(all="ignore"):
        log_p = np.where(found.p == 0, 0, found.log_p)
        factor = d_logsumexp - d_log_prob - d_entropy * (log_p + found.entropy)
        terms = np.abs(d_logsumexp) + np.abs(d_log_prob) + np.abs(d_entropy) * (found.entropy - log_p)
        dx = scale * derivative * (found.p * factor + target * d_log_prob)
        bound = scale * (5e-5 * derivative * (found.p * terms + target * np.abs(d_log_prob)) + FLOOR * (1 + terms))
        if inputs.get("softcap"):  # the x_max that `saved` gives may differ from a kernel's own, and shifts each ln(p)
            bound += scale * derivative * found.p * np.abs(d_entropy * scale * found.x_max) * CAP_BOUND
    # Where the sum is not finite, p is NaN already.
    dx = np.where(~found.chosen.any(axis=1, keepdims=True) & (d_log_prob != 0), np.nan, dx)
    unused = found.ignored | ((d_logsumexp == 0) & (d_log_prob == 0) & (d_entropy == 0))
    return {"dx": np.where(unused, 0, dx), "bound": np.where(unused, 0, bound)}
