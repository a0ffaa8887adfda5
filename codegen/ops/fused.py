"""The operands that logsumexp, log_prob and cross_entropy share. Each of them gives one value for each slice."""

from codegen.dtypes import DType, Exact
from codegen.ops.table import Operand, Per, Role, Scalar

X = Operand("x", Per.ELEMENT, Role.IN, "input")
DX = Operand("dx", Per.ELEMENT, Role.OUT, "input")
INDEX = Operand("index", Per.SLICE, Role.IN, Exact.INT64)
IGNORE_INDEX = Scalar(
    "ignore_index",
    Exact.INT64,
    -100,
    "is the value in `index` that leaves a slice out. That slice's results and its gradient are 0.",
)
SOFTCAP = Scalar(
    "softcap",
    DType.FP32,
    0.0,
    "replaces x by softcap * tanh(x / softcap), before any scale.",
    when="softcap",
    least=1e-36,  # these limits keep its double and its reciprocal in fp32's normal range
    most=1e36,
    rule="positive, from 1e-36 to 1e36",
    typical=30.0,
)

# The backward needs x_max and log_sum apart, because in their sum a large max would round log_sum away.
# x_max is the max of x after a cap and before the scale, held within the finite range.
# log_sum is ln(sum(exp(scale * (x - x_max)))).
_SAVED = ("x_max", "log_sum")


def written(name: str, when: str = "") -> Operand:
    return Operand(name, Per.SLICE, Role.OUT, DType.FP32, when)


def read(name: str, when: str = "") -> Operand:
    return Operand(name, Per.SLICE, Role.IN, DType.FP32, when)


def saving(when: str = "") -> tuple[Operand, ...]:
    return tuple(Operand(name, Per.SLICE, Role.OUT, DType.FP32, when, saved=True) for name in _SAVED)


SAVED = tuple(map(read, _SAVED))
