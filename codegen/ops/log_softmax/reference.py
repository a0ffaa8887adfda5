"""log_softmax in float64, and how far from it a result may be."""

import numpy as np

from codegen.arrays import Array, Arrays
from codegen.dtypes import DType
from codegen.ops.bounds import Comparison, nearest, ulp
from codegen.ops.softmax.reference import adjusted, compare_terms, worst_with_specials
from codegen.spec import Pair, SoftmaxSpec


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    x = inputs["x"].astype(np.float64)
    with np.errstate(all="ignore"):
        shifted = x - x.max(axis=1, keepdims=True)
        return {"y": adjusted(spec, pair, x, shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))}


def compare(spec: SoftmaxSpec, pair: Pair, got: Arrays, want: Arrays) -> Comparison:
    with np.errstate(all="ignore"):
        y, right = got["y"].astype(np.float64), want["y"]
        bound = 2e-5 * np.maximum(1, np.abs(right))
        if pair.output is not DType.FP32:
            bound += ulp(nearest(right, pair.output), pair.output)
        return worst_with_specials(np.abs(y - right) / bound, y, right, pair.output)


def compare_gradient(spec: SoftmaxSpec, pair: Pair, x: Array, y: Array, dy: Array, dx: Array) -> Comparison:
    with np.errstate(all="ignore"):
        return compare_terms(spec, pair, x, dx, terms=dy.astype(np.float64), weights=np.exp(y.astype(np.float64)))
