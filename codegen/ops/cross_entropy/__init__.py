"""cross_entropy: minus the log-probability of one index in each slice. A kernel of its own makes their mean or sum."""

from codegen.dtypes import DType
from codegen.ops.fused import DX, IGNORE_INDEX, INDEX, SAVED, SOFTCAP, X, read, saving, written
from codegen.ops.table import MAX_SUM, SCALE, Op, Scalar

LABEL_SMOOTHING = Scalar(
    "label_smoothing",
    DType.FP32,
    0.0,
    "is the share of each target that is spread evenly over all classes.",
    when="label_smoothing",
    least=0.0,
    most=1.0,
    rule="from 0 to 1",
    typical=0.1,
)
_SCALARS = (LABEL_SMOOTHING, SCALE, SOFTCAP, IGNORE_INDEX)

BACKWARD = Op("cross_entropy_backward", (X, INDEX, *SAVED, read("d_loss"), DX), scalars=_SCALARS)
OP = Op(
    "cross_entropy",
    (X, INDEX, written("loss"), *saving("autograd")),
    MAX_SUM,
    BACKWARD,
    scalars=_SCALARS,
)
