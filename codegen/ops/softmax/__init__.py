"""softmax: y = exp(x - max) / sum."""

from codegen.ops.table import MAX_SUM, SUM, Op, Operand, Per, Role

BACKWARD = Op(
    "softmax_backward",
    (
        Operand("dy", Per.ELEMENT, Role.IN, "output"),
        Operand("y", Per.ELEMENT, Role.IN, "output"),
        Operand("dx", Per.ELEMENT, Role.OUT, "input"),
    ),
    SUM,
)
OP = Op(
    "softmax",
    (Operand("x", Per.ELEMENT, Role.IN, "input"), Operand("y", Per.ELEMENT, Role.OUT, "output")),
    MAX_SUM,
    BACKWARD,
    reuses_exps=True,
)
