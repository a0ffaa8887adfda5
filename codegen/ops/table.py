"""What an op is, as plain data. Entries, launchers, demos, runners and torch schemas are all made from it."""

from dataclasses import dataclass
from enum import Enum

from codegen.dtypes import DType
from codegen.spec import AdjustPair, Pair


class Per(Enum):
    """How many values an operand has."""

    ELEMENT = "element"  # as many as the [A1, R, A0] tensor
    SLICE = "slice"  # one for each slice along R
    LAUNCH = "launch"  # a few, whatever the shape


class Role(Enum):
    IN = "in"
    OUT = "out"
    IN_PLACE = "in place"


@dataclass(frozen=True)
class Operand:
    name: str
    per: Per
    role: Role
    typed_by: str | None  # the field of a spec's dtype pair that gives its type; None where each target picks its own

    def dtype(self, pair: Pair | AdjustPair) -> DType:
        assert self.typed_by, f"{self.name} has no floating-point type"
        return DType(getattr(pair, self.typed_by))


@dataclass(frozen=True)
class Reduction:
    """What is accumulated along R. Its templates are in `templates/reductions/<name>/`."""

    name: str
    statistics: tuple[str, ...]  # each is one fp32 value for each slice


MAX_SUM = Reduction("max_sum", ("max", "sum"))
SUM = Reduction("sum", ("sum",))


@dataclass(frozen=True)
class Op:
    """Its templates are in `templates/ops/<name>/`, and its reference and cases in `codegen/ops/<name>/`."""

    name: str
    operands: tuple[Operand, ...]  # in the order of every signature
    reduction: Reduction | None = None
    backward: "Op | None" = None
    reuses_exps: bool = False  # its result is made from exp(x - max), so a kernel that has room keeps those

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.role is not Role.OUT)

    @property
    def outputs(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.role is not Role.IN)
