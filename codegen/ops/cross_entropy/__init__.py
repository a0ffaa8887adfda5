"""cross_entropy: minus the log-probability of one index in each slice. A kernel of its own makes their mean or sum."""

from codegen.ops.fused import DX, IGNORE_INDEX, INDEX, SAVED, SOFTCAP, X, read, saving, written
from codegen.ops.table import MAX_SUM, SCALE, Op

BACKWARD = Op("cross_entropy_backward", (X, INDEX, *SAVED, read("d_loss"), DX), scalars=(SCALE, SOFTCAP, IGNORE_INDEX))
OP = Op(
    "cross_entropy",
    (X, INDEX, written("loss"), *saving("autograd")),
    MAX_SUM,
    BACKWARD,
    scalars=(SCALE, SOFTCAP, IGNORE_INDEX),
)
