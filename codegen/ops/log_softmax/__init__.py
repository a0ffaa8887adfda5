"""log_softmax: y = x - max - ln(sum). Its forward has the operands and the reduction of softmax."""

from dataclasses import replace

from codegen.ops import softmax
from codegen.ops.table import SCALE, SUM, Op

# An element that a bool mask or `causal` hides gets a gradient of 0, and y alone does not tell it from one of -inf.
BACKWARD = Op(
    "log_softmax_backward",
    (softmax.DY, softmax.Y, softmax.BOOL_MASK, softmax.DX),
    SUM,
    scalars=(
        SCALE,
        replace(softmax.QUERIES, when="drops_elements"),
        *(replace(scalar, when="has_bool_mask") for scalar in softmax.MASK_LAYOUT),
    ),
)
OP = replace(softmax.OP, name="log_softmax", backward=BACKWARD, reuses_exps=False)
