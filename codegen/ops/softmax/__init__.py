"""softmax: y = exp(x - max) / sum."""

from dataclasses import replace
from functools import partial

from codegen.dtypes import DType, Exact
from codegen.ops.table import MAX_SUM, SCALE, SUM, Op, Operand, Per, Role, Scalar

BOOL_MASK = Operand("mask", Per.BROADCAST, Role.IN, Exact.BOOL, "has_bool_mask")
ADDED_MASK = Operand("mask", Per.BROADCAST, Role.IN, "mask", "has_added_mask")

# With a mask or `causal`, A1 is [batch, heads, queries].
_count = partial(Scalar, dtype=Exact.INT64, default=1, when="mask", least=1, is_keyword=False)
_stride = partial(_count, default=0, least=0)
QUERIES = _count(
    "queries",
    meaning="must divide a1, which is taken as [batch, heads, queries]. a0 must be 1.",
    when="hides_elements",
    divides="shape.a1",
)
MASK_LAYOUT = (
    _count("heads", meaning="must divide a1 / queries.", divides="shape.a1 / queries"),
    _stride(
        "mask_batch_stride",
        meaning="is the step between the mask's batches, in elements: positive, or 0 where the mask broadcasts.",
    ),
    _stride("mask_head_stride", meaning="is the same between heads."),
    _stride("mask_query_stride", meaning="is the same between queries. Each row of the mask is r contiguous elements."),
)

X, Y = Operand("x", Per.ELEMENT, Role.IN, "input"), Operand("y", Per.ELEMENT, Role.OUT, "output")
DY, DX = Operand("dy", Per.ELEMENT, Role.IN, "output"), Operand("dx", Per.ELEMENT, Role.OUT, "input")
# 1 for a slice that `adjust` filled, and 0 for any other. y cannot tell, since a true result may equal `to`.
REPLACED = Operand("replaced", Per.SLICE, Role.OUT, DType.FP32, "saves_replaced", saved=True)

# An element that a bool mask or `causal` hides gets a gradient of 0, and y alone does not tell it from one of -inf.
BACKWARD = Op(
    "softmax_backward",
    (DY, replace(Y, role=Role.IN), BOOL_MASK, replace(REPLACED, role=Role.IN, saved=False), DX),
    SUM,
    scalars=(
        SCALE,
        replace(QUERIES, when="drops_elements"),
        *(replace(scalar, when="has_bool_mask") for scalar in MASK_LAYOUT),
    ),
)
OP = Op(
    "softmax",
    (X, BOOL_MASK, ADDED_MASK, Y, REPLACED),
    MAX_SUM,
    BACKWARD,
    reuses_exps=True,
    scalars=(SCALE, QUERIES, *MASK_LAYOUT),
)
