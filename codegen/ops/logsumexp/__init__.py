"""logsumexp: scale * max + ln(sum), for each slice."""

from codegen.ops.fused import DX, SAVED, SOFTCAP, X, read, saving, written
from codegen.ops.table import MAX_SUM, SCALE, Op

BACKWARD = Op("logsumexp_backward", (X, *SAVED, read("d_logsumexp"), DX), scalars=(SCALE, SOFTCAP))
OP = Op("logsumexp", (X, written("logsumexp"), *saving("autograd")), MAX_SUM, BACKWARD, scalars=(SCALE, SOFTCAP))
