"""log_softmax's backward in float64."""

import numpy as np

from codegen.arrays import Arrays
from codegen.ops.softmax.gradient import compare, from_terms, incoming, saved
from codegen.spec import Pair, SoftmaxSpec

__all__ = ["compare", "expected", "incoming", "saved"]


def expected(spec: SoftmaxSpec, pair: Pair, inputs: Arrays) -> Arrays:
    dy, y = (inputs[name].astype(np.float64) for name in ("dy", "y"))
    with np.errstate(all="ignore"):
        return from_terms(spec, inputs, terms=dy, weights=np.exp(y))
