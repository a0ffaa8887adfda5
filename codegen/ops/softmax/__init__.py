"""softmax: y = exp(x - max) / sum."""

from dataclasses import replace

from codegen.dtypes import Exact
from codegen.ops.table import MAX_SUM, SCALE, SUM, Op, Operand, Per, Role, Scalar

BOOL_MASK = Operand("mask", Per.BROADCAST, Role.IN, Exact.BOOL, "has_bool_mask")
ADDED_MASK = Operand("mask", Per.BROADCAST, Role.IN, "input", "has_added_mask")

# With a mask or `causal`, A1 is [batch, heads, queries]. A stride is in elements, and 0 where the mask broadcasts.
QUERIES = Scalar("queries", Exact.INT64, 1, "hides_elements")
MASK_LAYOUT = (
    Scalar("heads", Exact.INT64, 1, "mask"),
    *(Scalar(f"mask_{dim}_stride", Exact.INT64, 0, "mask") for dim in ("batch", "head", "query")),
)

DY, Y = (Operand(name, Per.ELEMENT, Role.IN, "output") for name in ("dy", "y"))
DX = Operand("dx", Per.ELEMENT, Role.OUT, "input")

# A hidden element has y = 0, which already makes its gradient 0, so the backward needs no mask. With `queries`, it
# need not even read what `causal` hides.
BACKWARD = Op("softmax_backward", (DY, Y, DX), SUM, scalars=(SCALE, replace(QUERIES, when="causal")))
OP = Op(
    "softmax",
    (Operand("x", Per.ELEMENT, Role.IN, "input"), BOOL_MASK, ADDED_MASK, Operand("y", Per.ELEMENT, Role.OUT, "output")),
    MAX_SUM,
    BACKWARD,
    reuses_exps=True,
    scalars=(SCALE, QUERIES, *MASK_LAYOUT),
)
