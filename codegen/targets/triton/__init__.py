"""The Triton target: one self-contained module for each spec."""

import math
from collections.abc import Mapping
from typing import TypeVar

from codegen.chips import GPU_TILE_ELEMENTS
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.table import Op, Operand, Per, Role
from codegen.rendering import render
from codegen.spec import AdjustSpec, SoftmaxSpec, Spec
from codegen.spec.model import distinct_name

T = TypeVar("T")

_REPLACED = Operand("replaced", Per.SLICE, Role.OUT, None)
_KERNELS = {
    "online": ("online",),
    "full_load": ("resident",),
    "recompute": ("recompute",),
    "auto": ("resident", "split"),
}
_SCHEDULES = {
    "online": "online: x is read twice",
    "full_load": "full load: x is read once",
    "recompute": "recomputing: x is read three times",
    "auto": "with a kernel chosen for each shape",
}


def _literal(value: float) -> str:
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


class Plan:
    """Which pieces a softmax module is made of. Templates test these and nothing finer."""

    def __init__(self, spec: SoftmaxSpec) -> None:
        self.summary = f"{spec.op} in Triton, {_SCHEDULES[spec.algorithm]}."
        self.op_name = distinct_name(spec)
        self.dtypes = ", ".join(
            str(p.input) if p.input is p.output else f"{p.input} to {p.output}" for p in spec.dtypes
        )
        self.op = op_of(spec)
        self.algorithm = spec.algorithm
        self.schedules = _KERNELS[spec.algorithm]
        # auto's parts are its batches.
        self.summing = "in_batches" if spec.sums_in_runs and spec.algorithm == "online" else "straight"
        self.splits = spec.algorithm == "auto" or spec.autograd
        self.chunked = spec.algorithm != "full_load" or spec.autograd
        self.chunk_r = chunk_length(spec)
        self.max_block_a0 = _power_of_two_below(spec.chunk.a0)
        self.saves_replaced = spec.autograd and spec.adjust is not None
        self.saved = (_REPLACED,) if self.saves_replaced else ()
        self.outputs = self.op.outputs + self.saved
        if adjust := spec.adjust:
            self.maxima = _if_different({p.input: [*map(_literal, adjust.values(p.input))] for p in spec.dtypes})
            self.fills = _if_different({p.output: _literal(adjust.fill(p.output)) for p in spec.dtypes})

    def pointers(self, op: Op) -> list[str]:
        return [f"{operand.name}_ptr" for operand in op.operands + self.saved]


def generate(spec: Spec) -> dict[str, str]:
    if isinstance(spec, AdjustSpec):
        text = render(
            "ops/adjust_softmax_res/triton.py.j2",
            spec,
            op=op_of(spec),
            op_name=distinct_name(spec),
            maxima={pair.max: spec.adjust.bits(pair.max) for pair in spec.dtypes},
            fills=_if_different({pair.res: _literal(spec.adjust.fill(pair.res)) for pair in spec.dtypes}),
        )
    else:
        text = render("triton/module.py.j2", spec, plan=Plan(spec), largest_tile=GPU_TILE_ELEMENTS)
    return {f"{spec.name}.py": text}
