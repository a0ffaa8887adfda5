"""adjust_softmax_res in NumPy. It computes nothing, so a result must be exact."""

import numpy as np

from codegen.arrays import Arrays, rounded
from codegen.ops.bounds import Comparison, compare_exactly
from codegen.spec import AdjustPair, AdjustSpec


def expected(spec: AdjustSpec, pair: AdjustPair, inputs: Arrays) -> Arrays:
    maxima = inputs["max"].reshape(len(inputs["max"]), -1)[:, :1]  # only the first element of a block counts
    matched = np.isin(maxima.view(f"u{pair.max.size}"), spec.adjust.bits(pair.max))
    # In both layouts of res, the rows are the last axis but one.
    res = rounded(np.where(matched, spec.adjust.fill(pair.res), inputs["res"]), pair.res)
    return {"res": res, "flags": np.asarray(matched.any())}


def compare(spec: AdjustSpec, pair: AdjustPair, got: Arrays, want: Arrays) -> Comparison:
    res = compare_exactly(got["res"], want["res"])
    return compare_exactly(np.array([got["flags"].any()]), np.array([want["flags"]])) if res.passed else res
