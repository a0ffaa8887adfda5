"""log_softmax in float64, and how far from it a result may be."""

import numpy as np

from codegen.arrays import Arrays
from codegen.dtypes import DType
from codegen.ops.bounds import Comparison, nearest, ulp, worst_with_specials
from codegen.ops.softmax.reference import adjusted, shifted, with_flags
from codegen.spec import Pair, SoftmaxSpec


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    with np.errstate(all="ignore"):
        x = shifted(spec, inputs)
        return adjusted(spec, pair, inputs, x - np.log(np.exp(x).sum(axis=1, keepdims=True)))


def compare(spec: SoftmaxSpec, pair: Pair, got: Arrays, want: Arrays) -> Comparison:
    with np.errstate(all="ignore"):
        y, right = got["y"].astype(np.float64), want["y"]
        bound = 2e-5 * np.maximum(1, np.abs(right))
        if pair.output is not DType.FP32:
            bound += ulp(nearest(right, pair.output), pair.output)
        return with_flags(worst_with_specials(np.abs(y - right) / bound, y, right, pair.output), got, want)
