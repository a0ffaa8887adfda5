"""adjust_softmax_res: fills each row of a finished softmax whose max has a given bit pattern."""

from codegen.ops.table import Op, Operand, Per, Role

OP = Op(
    "adjust_softmax_res",
    (
        Operand("res", Per.ELEMENT, Role.IN_PLACE, "res"),
        Operand("max", Per.SLICE, Role.IN, "max"),
        Operand("flags", Per.LAUNCH, Role.OUT, None),  # some row matched if any of them is not 0
    ),
)
