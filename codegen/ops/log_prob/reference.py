"""The fused ops in float64, and how far from them a result may be."""

from typing import NamedTuple

import numpy as np

from codegen.arrays import Array, Arrays
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.bounds import Comparison, largest, worst_with_specials
from codegen.ops.fused import IGNORE_INDEX
from codegen.ops.softmax.reference import scale_of
from codegen.spec import Pair, SoftmaxSpec

BOUND, ENTROPY_BOUND = 2e-5, 5e-5  # of a result's magnitude, or of 1 if that is more
CAP_BOUND = 5e-7  # of a capped value's magnitude


class Distribution(NamedTuple):
    """Each is [A1, R, A0], or [A1, 1, A0] where a slice has one value."""

    x_max: Array
    log_sum: Array
    log_p: Array
    p: Array
    entropy: Array
    chosen: Array  # true at each slice's index
    ignored: Array


def scores(inputs: Arrays) -> tuple[Array, Array | float]:
    """x after its cap, and the derivative of that."""
    x, cap = inputs["x"].astype(np.float64), float(inputs.get("softcap", 0))
    if not cap:
        return x, 1
    with np.errstate(all="ignore"):
        return np.where(x == -np.inf, x, cap * np.tanh(x / cap)), np.cosh(x / cap) ** -2


def distribution(inputs: Arrays) -> Distribution:
    x, limit = scores(inputs)[0], largest(DType.FP32)
    index = inputs["index"][:, None] if "index" in inputs else np.full_like(x[:, :1], -1)
    ignored = (index == inputs.get("ignore_index", IGNORE_INDEX.default)) & ("index" in inputs)
    with np.errstate(all="ignore"):
        x_max = np.clip(x.max(axis=1, keepdims=True), -limit, limit)
        shifted = (x - x_max) * scale_of(inputs)
        log_sum = np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        log_p = np.where(np.isfinite(log_sum), shifted - log_sum, np.nan)
        p = np.exp(log_p)
        entropy = -np.where(p == 0, 0, p * log_p).sum(axis=1, keepdims=True)
    return Distribution(x_max, log_sum, log_p, p, entropy, np.arange(x.shape[1])[:, None] == index, ignored)


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    found = distribution(inputs)
    picked = np.where(found.chosen, found.log_p, 0).sum(axis=1, keepdims=True)
    log_prob = np.where(found.chosen.any(axis=1, keepdims=True), picked, np.nan)
    if smoothing := float(inputs.get("label_smoothing", 0)):
        with np.errstate(all="ignore"):
            log_prob = (1 - smoothing) * log_prob + smoothing * found.log_p.mean(axis=1, keepdims=True)
    logsumexp = scale_of(inputs) * found.x_max + found.log_sum
    every = found._asdict() | {"log_prob": log_prob, "loss": -log_prob, "logsumexp": logsumexp}
    outputs = {each.name: np.where(found.ignored, 0, every[each.name])[:, 0] for each in op_of(spec).outputs}
    # x_max is one of the values of x, unless it is capped.
    slack = CAP_BOUND * np.abs(found.x_max[:, 0]) + 1e-44 if inputs.get("softcap") else np.zeros_like(log_prob[:, 0])
    return outputs | {"x_max_bound": slack}


def compare(spec: SoftmaxSpec, pair: Pair, got: Arrays, want: Arrays) -> Comparison:
    """Of the outputs that `got` has. A module in PyTorch does not show those that it saves."""

    def compared(name: str) -> Comparison:
        value, right = got[name].astype(np.float64), want[name]
        bound = (ENTROPY_BOUND if name == "entropy" else BOUND) * np.maximum(1, np.abs(right))
        if name == "x_max":  # that of a slice with a NaN may be anything
            value, bound = np.where(np.isnan(right), right, value), want["x_max_bound"]
        with np.errstate(all="ignore"):
            return worst_with_specials(np.abs(value - right) / bound, value, right, DType.FP32).of(name)

    return max(map(compared, got), key=lambda comparison: comparison.ratio)
