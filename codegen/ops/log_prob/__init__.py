"""log_prob: the log-probability of one index in each slice, with the slice's logsumexp and perhaps its entropy."""

from codegen.ops.fused import DX, IGNORE_INDEX, INDEX, SAVED, SOFTCAP, X, read, saving, written
from codegen.ops.table import MAX_SUM, SCALE, Op

_GRADIENTS = (read("d_log_prob"), read("d_logsumexp"), read("d_entropy", "entropy"))
BACKWARD = Op(
    "log_prob_backward",
    (X, INDEX, *SAVED, read("entropy", "entropy"), *_GRADIENTS, DX),
    scalars=(SCALE, SOFTCAP, IGNORE_INDEX),
)
# It saves its statistics even without autograd, since a vocabulary that is shared between devices is merged from them.
OP = Op(
    "log_prob",
    (X, INDEX, written("log_prob"), written("logsumexp"), written("entropy", "entropy"), *saving()),
    MAX_SUM,
    BACKWARD,
    scalars=(SCALE, SOFTCAP, IGNORE_INDEX),
)
