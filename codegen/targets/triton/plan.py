"""Which kernels and plans a Triton module has."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from codegen.dtypes import DType
from codegen.ops.pytorch import Front, Stage
from codegen.ops.softmax.adjust import mask_maxima
from codegen.spec import SoftmaxSpec

T = TypeVar("T")


@dataclass(frozen=True)
class Algorithm:
    summary: str
    schedules: tuple[str, ...]
    peels: tuple[str, ...] = ()  # the schedules that cut the ends off rows that are not aligned


_BY_SHAPE = "with a kernel chosen for each shape"
ALGORITHMS = {
    "online": Algorithm("online: x is read twice", ("online",)),
    "full_load": Algorithm("full load: x is read once", ("resident",)),
    "recompute": Algorithm("recomputing: x is read three times", ("recompute",)),
    "auto": Algorithm(_BY_SHAPE, ("resident", "online", "split"), peels=("online",)),
    # No spec names these. They are what `auto` means with batch_invariant, and for a fused op and its backward.
    "invariant": Algorithm("where no bit depends on the batch", ("resident", "split")),
    "statistics": Algorithm(_BY_SHAPE, ("resident", "online", "split"), peels=("online", "split")),
    "map": Algorithm(_BY_SHAPE, ("map",), peels=("map",)),
}


def literal(value: float) -> str:
    return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'


def _if_different(by_dtype: Mapping[DType, T]) -> dict[DType, T]:
    """One entry where all dtypes agree, so that the kernel need not ask for the type."""
    first = next(iter(by_dtype))
    return {first: by_dtype[first]} if all(value == by_dtype[first] for value in by_dtype.values()) else dict(by_dtype)


def _floor_power_of_two(value: int | None) -> int | None:
    return value and 1 << (value.bit_length() - 1)


def chunk_length(spec: SoftmaxSpec) -> int | None:
    """The spec's chunk as Triton can hold it, or None where the module chooses by shape."""
    return _floor_power_of_two(spec.chunk_r)


def _algorithm(spec: SoftmaxSpec, stage: Stage) -> str:
    if not stage.op.reduction:
        return "map"
    if spec.batch_invariant:
        return "invariant"
    if spec.is_fused:
        return "statistics"
    return "auto" if stage.is_backward else spec.algorithm


class Kernels:
    """The kernels of an op or of its backward. Both come from the same templates."""

    def __init__(self, spec: SoftmaxSpec, stage: Stage) -> None:
        self.stage = stage
        self.reduction = stage.op.reduction
        self.algorithm = _algorithm(spec, stage)
        self.schedules, self.peels = ALGORITHMS[self.algorithm].schedules, ALGORITHMS[self.algorithm].peels
        self.in_strips = self.algorithm == "auto" and not spec.hides_elements  # only columns are read in strips
        # auto needs no loop over batches, since none of its parts is longer than one.
        self.sums_in_batches = self.algorithm == "online" and spec.shows_drift
        self.smallest = next(operand.name for operand in stage.op.operands if operand.typed_by == "input")

        self.selectors = ["index"] if stage.has_index else stage.masks  # the tensors that say which elements count
        self.finds_mask_max = spec.fills_by_mask and not stage.is_backward
        self.skips = stage.has_index or spec.causal  # whether a tile may need only its first positions, or none
        # Differences from the max are scaled, unless the scale came before an added mask.
        self.scales = spec.scale and not (spec.has_added_mask and stage.has_mask)

    @property
    def statistics(self) -> str:
        """As a docstring lists them."""
        assert self.reduction
        *others, last = self.reduction.statistics
        return f"{', '.join(others)} and {last}" if others else last

    def __getattr__(self, name: str) -> object:
        """Its operands and names are those of the stage."""
        return getattr(self.stage, name)


class Plan:
    def __init__(self, spec: SoftmaxSpec, front: Front) -> None:
        self.stages = [Kernels(spec, stage) for stage in front.stages]
        self.summary = f"{spec.op} in Triton, {ALGORITHMS[self.stages[0].algorithm].summary}."
        self.peels = any(stage.peels for stage in self.stages)
        self.in_strips = any(stage.in_strips for stage in self.stages)
        self.algorithms = list(dict.fromkeys(stage.algorithm for stage in self.stages))
        self.schedules = list(dict.fromkeys(name for stage in self.stages for name in stage.schedules))

        self.chunk_r = chunk_length(spec)
        self.max_block_a0 = _floor_power_of_two(spec.chunk.a0)
        self.maxima: dict[DType, list[str]] = {}
        self.mask_maxima: dict[DType, list[str]] = {}
        self.fills: dict[DType, str] = {}
        if adjust := spec.adjust:
            self.maxima = _if_different({p.input: [*map(literal, adjust.values(p.input))] for p in spec.dtypes})
            self.mask_maxima = _if_different({mask: [*map(literal, each)] for mask, each in mask_maxima(spec).items()})
            self.fills = _if_different({p.output: literal(adjust.fill(p.output)) for p in spec.dtypes})
