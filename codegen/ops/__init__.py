"""One package for each op. Importing it gives the op's operands, and brings no NumPy."""

from codegen.ops import adjust_softmax_res, log_softmax, softmax
from codegen.ops.table import Op
from codegen.spec import Spec

OPS = {op.name: op for op in (softmax.OP, log_softmax.OP, adjust_softmax_res.OP)}


def op_of(spec: Spec) -> Op:
    return OPS[spec.op]
