"""One package for each op. Importing it gives the op's operands, and brings no NumPy."""

from functools import lru_cache

from codegen.ops import adjust_softmax_res, cross_entropy, log_prob, log_softmax, logsumexp, softmax
from codegen.ops.table import Op, Scalar
from codegen.spec import Spec

_PACKAGES = (softmax, log_softmax, logsumexp, log_prob, cross_entropy, adjust_softmax_res)
OPS: dict[str, Op] = {package.OP.name: package.OP for package in _PACKAGES}
KEYWORDS: dict[str, Scalar] = {scalar.name: scalar for op in OPS.values() for scalar in op.keywords}


@lru_cache(maxsize=64)  # `verify` asks tens of thousands of times
def op_of(spec: Spec, backward: bool = False) -> Op:
    op = OPS[spec.op].given(spec)
    if not backward:
        return op
    assert op.backward, f"{spec.op} has no backward"
    return op.backward
