"""What an op is, as plain data. The signatures of its entries, launchers and torch ops are made from it."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import TypeVar

from codegen.dtypes import DType, Exact
from codegen.spec import AdjustPair, AdjustSpec, Pair, Spec


class MaskedPair(Pair):
    """A pair whose added mask is wider than its input. In any other pair, the mask has the input's type."""

    mask: DType

    @property
    def suffix(self) -> str:
        return f"{super().suffix}_mask_{self.mask}"


def kernel_pairs(spec: Spec, backward: bool = False) -> list[Pair | AdjustPair]:
    """The spec's pairs. With `mask: add`, the forward also takes each 16-bit input with an fp32 mask."""
    if isinstance(spec, AdjustSpec) or backward or not spec.has_added_mask:
        return [*spec.dtypes]
    narrow = (pair for pair in spec.dtypes if pair.input is not DType.FP32)
    return [*spec.dtypes, *(MaskedPair(input=pair.input, output=pair.output, mask=DType.FP32) for pair in narrow)]


class Per(Enum):
    """How many values an operand has."""

    ELEMENT = "element"  # as many as the [A1, R, A0] tensor
    BROADCAST = "broadcast"  # rows of R values, each of which may serve many slices
    SLICE = "slice"  # one for each slice along R
    LAUNCH = "launch"  # a few, whatever the shape


class Role(Enum):
    IN = "in"
    OUT = "out"
    IN_PLACE = "in place"


@dataclass(frozen=True)
class Argument:
    name: str

    @property
    def camel(self) -> str:
        """Its name in C++."""
        first, *others = self.name.split("_")
        return first + "".join(map(str.title, others))


@dataclass(frozen=True)
class Operand(Argument):
    """An array in device memory."""

    per: Per
    role: Role
    # A type, or the field of a spec's dtype pair that gives it. None where each target picks its own.
    typed_by: DType | Exact | str | None
    when: str = ""  # the attribute of the spec that asks for it, if it is not always there
    saved: bool = False  # an output that is there for the backward or for a merge between devices, and is no result

    def dtype(self, pair: Pair | AdjustPair) -> DType | Exact:
        assert self.typed_by, f"{self.name} has no type of its own"
        if isinstance(self.typed_by, DType | Exact):
            return self.typed_by
        field = "input" if self.typed_by == "mask" and not isinstance(pair, MaskedPair) else self.typed_by
        return DType(getattr(pair, field))


@dataclass(frozen=True)
class Scalar(Argument):
    """A number that is given with each launch. No tiling and no compiled kernel depends on its value."""

    dtype: DType | Exact
    default: float | int
    meaning: str  # a sentence that lacks its subject, for the launcher's header and the help of `run`
    when: str = ""
    least: float = -math.inf
    most: float = math.inf
    rule: str = ""  # its range in words, after "must be"
    divides: str = ""  # in the launcher's C++
    # For one whose default, 0, leaves a step out: a value with which `verify` and `bench` take that step.
    typical: float | None = None
    is_keyword: bool = True  # of `run` and of the PyTorch functions. Those work out any other from their tensors

    @property
    def is_real(self) -> bool:
        return self.dtype is DType.FP32

    @property
    def is_optional(self) -> bool:
        return self.typical is not None

    @property
    def may_be_none(self) -> bool:
        """Whether 0 is no value in its range, so that Python's callers leave the step out with None."""
        return self.is_optional and self.least > 0

    @property
    def bad_values(self) -> tuple[float, ...]:
        """Values that every caller must refuse."""
        if self.is_real:
            outside = -1.0, 0.0, self.least / 10, self.most * 1.5, math.inf, math.nan
            return tuple(value for value in outside if not self.least <= value <= self.most and value != self.default)
        return tuple(value for value in (-1, 0) if value < self.least)


SCALE = Scalar(
    "scale",
    DType.FP32,
    1.0,
    "multiplies x.",
    when="scale",
    least=1e-36,  # below it, a difference in x that overflows fp32 could still belong to a probability above 0
    most=3.4028235e38,
    rule="positive and finite in fp32, and at least 1e-36",
)


@dataclass(frozen=True)
class Reduction:
    """What is accumulated along R."""

    statistics: tuple[str, ...]  # each is one fp32 value for each slice
    optional: tuple[str, ...] = ()  # more of them, which only a call with label smoothing keeps

    @property
    def title(self) -> str:
        """Its statistics as part of a C++ name, as in UpdateMaxSum."""
        return "".join(map(str.title, self.statistics))


MAX_SUM = Reduction(("max", "sum"))
# With d = scale * (x - max), the third is the sum of exp(d) * d. The entropy is made from it.
MAX_SUM_MOMENT = Reduction(("max", "sum", "moment"))
MAX_SUM_SHIFTS = Reduction(("max", "sum"), optional=("shifts", "seen"))
SUM = Reduction(("sum",))

Kind = TypeVar("Kind", Operand, Scalar)


@dataclass(frozen=True)
class Op:
    """Its formulas are in `templates/ops/<name>.j2`, and its reference and cases in `codegen/ops/<name>/`."""

    name: str
    operands: tuple[Operand, ...]  # in the order of every signature
    reduction: Reduction | None = None
    backward: "Op | None" = None
    reuses_exps: bool = False  # its result is made from exp(x - max), so a kernel that has room keeps those
    scalars: tuple[Scalar, ...] = ()

    def given(self, spec: Spec) -> "Op":
        """The op with only the arguments that the spec asks for."""

        def asked(arguments: tuple[Kind, ...]) -> tuple[Kind, ...]:
            return tuple(each for each in arguments if not each.when or getattr(spec, each.when))

        reduction = MAX_SUM_MOMENT if spec.entropy else MAX_SUM_SHIFTS if spec.label_smoothing else self.reduction
        return replace(
            self,
            operands=asked(self.operands),
            scalars=asked(self.scalars),
            reduction=self.reduction and reduction,
            backward=self.backward and self.backward.given(spec),
        )

    def takes(self, name: str) -> bool:
        """Whether it has an input or a scalar of this name."""
        return any(argument.name == name for argument in (*self.inputs, *self.scalars))

    @property
    def keywords(self) -> tuple[Scalar, ...]:
        return tuple(scalar for scalar in self.scalars if scalar.is_keyword)

    @property
    def all_options(self) -> dict[str, float]:
        """The keywords of a call that leaves no step out."""
        return {scalar.name: scalar.typical for scalar in self.scalars if scalar.typical is not None}

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.role is not Role.OUT)

    @property
    def outputs(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.role is not Role.IN)

    @property
    def results(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.outputs if not operand.saved)
