"""Which pieces a Triton module is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.table import Operand, Per, Reduction, Role
from codegen.spec import SoftmaxSpec
from codegen.spec.model import distinct_name

T = TypeVar("T")


@dataclass(frozen=True)
class Algorithm:
    summary: str
    schedules: tuple[str, ...]  # in templates/triton/schedules/
    planners: tuple[str, ...]  # in templates/triton/plans/


ALGORITHMS = {
    "online": Algorithm("online: x is read twice", ("online",), ("online",)),
    "full_load": Algorithm("full load: x is read once", ("resident",), ("resident", "full_load")),
    "recompute": Algorithm("recomputing: x is read three times", ("recompute",), ("recompute",)),
    "auto": Algorithm("with a kernel chosen for each shape", ("resident", "online", "split"), ("resident", "auto")),
}
_OWN_TYPES = {"replaced": "int8"}  # of the operands whose type each target picks


def literal(value: float) -> str:
    return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'


def _if_different(by_dtype: Mapping[DType, T]) -> dict[DType, T]:
    """One entry where all dtypes agree, so that the kernel need not ask for the type."""
    first = next(iter(by_dtype))
    return {first: by_dtype[first]} if all(value == by_dtype[first] for value in by_dtype.values()) else dict(by_dtype)


def _power_of_two_below(value: int | None) -> int | None:
    return value and 1 << (value.bit_length() - 1)


def chunk_length(spec: SoftmaxSpec) -> int | None:
    """The spec's chunk as Triton can hold it, or None where the module chooses by shape."""
    return _power_of_two_below(spec.chunk_r)


class Stage:
    """An op or its backward. Each has its own kernels, host function and PyTorch op, from the same templates."""

    def __init__(
        self, spec: SoftmaxSpec, suffix: str, operands: tuple[Operand, ...], reduction: Reduction | None, algorithm: str
    ) -> None:
        def names(per: Per, role: Role) -> list[str]:
            return [operand.name for operand in operands if operand.per is per and operand.role is role]

        self.suffix = suffix
        self.name = suffix.lstrip("_") or "forward"
        self.op_variable = f"{suffix}_op"
        self.with_gradient = f"_{self.name.title()}.record" if spec.autograd else "_refuse_gradient"
        self.template = f"ops/{spec.op}/triton{suffix}.j2"
        self.reduction = reduction
        self.algorithm = algorithm
        self.schedules = ALGORITHMS[algorithm].schedules
        # auto needs no loop over batches, since none of its parts is longer than one.
        self.sums_in_batches = algorithm == "online" and spec.shows_drift
        self.operands = [operand.name for operand in operands]
        self.inputs, self.outputs = names(Per.ELEMENT, Role.IN), names(Per.ELEMENT, Role.OUT)
        self.slice_inputs, self.slice_outputs = names(Per.SLICE, Role.IN), names(Per.SLICE, Role.OUT)
        self.smallest = next(operand.name for operand in operands if operand.typed_by == "input")
        self.types = _OWN_TYPES


class Plan:
    def __init__(self, spec: SoftmaxSpec) -> None:
        op = op_of(spec)
        self.summary = f"{spec.op} in Triton, {ALGORITHMS[spec.algorithm].summary}."
        self.op_name = distinct_name(spec)
        self.dtypes = ", ".join(
            str(p.input) if p.input is p.output else f"{p.input} to {p.output}" for p in spec.dtypes
        )
        self.widens = any(pair.input is not pair.output for pair in spec.dtypes)

        # A slice that `adjust` replaced gets no gradient, so the forward tells the backward which they are.
        saved = ["replaced"] if spec.autograd and spec.adjust else []
        written = tuple(Operand(name, Per.SLICE, Role.OUT, None) for name in saved)
        self.stages = [Stage(spec, "", op.operands + written, op.reduction, spec.algorithm)]
        if spec.autograd:
            assert op.backward
            read = tuple(Operand(name, Per.SLICE, Role.IN, None) for name in saved)
            self.stages.append(Stage(spec, "_backward", op.backward.operands + read, op.backward.reduction, "auto"))
        self.algorithms = list(dict.fromkeys(stage.algorithm for stage in self.stages))
        self.schedules = list(dict.fromkeys(name for stage in self.stages for name in stage.schedules))
        self.planners = ["layout", *dict.fromkeys(name for a in self.algorithms for name in ALGORITHMS[a].planners)]

        self.chunk_r = chunk_length(spec)
        self.max_block_a0 = _power_of_two_below(spec.chunk.a0)
        # PyTorch's backward multiplies by y, so it is right for replaced slices only in a softmax that fills with 0.
        self.replaces_pytorch = not spec.adjust or (spec.op == "softmax" and spec.adjust.to == 0)
        if adjust := spec.adjust:
            self.maxima = _if_different({p.input: [*map(literal, adjust.values(p.input))] for p in spec.dtypes})
            self.fills = _if_different({p.output: literal(adjust.fill(p.output)) for p in spec.dtypes})
