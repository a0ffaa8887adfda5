"""Decides what the kernels of a spec are made of: their layout, schedules, vector steps and buffers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

from codegen.chips import Chip
from codegen.ops.table import Op, Per, Reduction
from codegen.spec import SoftmaxSpec
from codegen.targets.ascend import names
from codegen.targets.ascend.buffers import Buffer, Length, Need, Slots, Table, Type
from codegen.targets.ascend.flow import Flow


class Layout(Enum):
    """How a tile lies in UB. Each has its template in `ascend/tiles/` and in `ascend/tiling/`."""

    COLUMNS = "columns"
    ROWS = "rows"

    @property
    def has_a0(self) -> bool:
        return self is Layout.COLUMNS

    @property
    def tiles(self) -> str:
        return f"ascend/tiles/{self.value}.h.j2"

    @property
    def tiling(self) -> str:
        return f"ascend/tiling/{self.value}.h.j2"


class Schedule(Enum):
    """The passes of one kernel class. Each has a folder in `ascend/schedules/`."""

    ONLINE = "online"
    FULL_LOAD = "full_load"
    RECOMPUTE = "recompute"
    AUTO = "auto"  # online, with chunks kept in UB between the passes
    REDUCE = "reduce"  # a fused op: the online pass of AUTO, and no second one
    MAP = "map"  # its backward, which reduces nothing


@dataclass(frozen=True)
class Plan:
    """Templates test these choices, and nothing finer."""

    BATCH_CHUNKS: ClassVar = 64
    MOST_UNBATCHED_LINES: ClassVar = 512  # in a chunk of `auto`

    spec: SoftmaxSpec
    chip: Chip
    backward: bool = False

    @property
    def kernel(self) -> names.Kernel:
        return names.kernel(self.spec, self.backward)

    @property
    def op(self) -> Op:
        return self.kernel.op

    @property
    def flow(self) -> Flow:
        return Flow(self.op)

    @property
    def namespace(self) -> str:
        return names.namespace(self.spec, self.backward)

    @property
    def tiling_struct(self) -> str:
        return self.kernel.tiling_struct

    @property
    def layout(self) -> Layout:
        return Layout.ROWS if self.spec.rows_only else Layout.COLUMNS

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        """One for each of the spec's kernel classes."""
        main = Schedule(self.spec.algorithm)
        return (Schedule.FULL_LOAD, main) if main is Schedule.AUTO else (main,)

    @property
    def folder(self) -> str:
        """Where the templates of its tiles and its tiling are."""
        return f"ascend/schedules/{self.schedules[-1].value}"

    @property
    def base_template(self) -> str:
        return "ascend/base.h.j2"

    @property
    def scales(self) -> bool:
        """Whether x - max is scaled before its exp. An added mask comes after the scale, so there it is done sooner."""
        return self.spec.scale and not self.spec.has_added_mask

    @property
    def masks(self) -> bool:
        """Whether it applies a mask or `causal`."""
        return False

    @property
    def skips_hidden(self) -> bool:
        """Whether it reads a row only up to the diagonal."""
        return False

    @property
    def values(self) -> str:
        """The type of what a forward's steps read."""
        return "T1"

    @property
    def values_buffer(self) -> str:
        """Where a chunk is widened to."""
        return "workBuf"

    @property
    def adjusts(self) -> bool:
        return self.spec.adjust is not None

    @property
    def shows_drift(self) -> bool:
        return self.spec.shows_drift

    @property
    def most_columns(self) -> int | None:
        return self.spec.chunk.a0

    @property
    def spare_elements(self) -> int:
        """Room after each chunk in UB."""
        return 0

    @property
    def line_cycles(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The tiling's estimate of one vector of 16-bit and of fp32 x: in the full-load kernel, and in the online."""
        return self.chip.costs.whole_line, self.chip.costs.online_line

    @property
    def takes_any_shape(self) -> bool:
        """Whether it has the tiles and the tiling of `auto`."""
        return Schedule.AUTO in self.schedules

    @property
    def is_invariant(self) -> bool:
        """Whether the order of its sums must not depend on the batch."""
        return self.kernel.is_invariant

    @property
    def shares_tiles(self) -> bool:
        """Whether several cores may each take a part of one tile. The templates in `schedules/teams/` add that."""
        return self.takes_any_shape and not self.is_invariant

    @property
    def keeps_chunks(self) -> bool:
        return Schedule.AUTO in self.schedules

    @property
    def writes_elements(self) -> bool:
        return any(operand.per is Per.ELEMENT for operand in self.op.outputs)

    @property
    def packs(self) -> bool:
        return Schedule.FULL_LOAD in self.schedules

    @property
    def walks(self) -> list[str]:
        """The ways in which the vector steps walk a chunk. Packing makes columns of rows."""
        return ["Column"] * (self.layout.has_a0 or self.packs) + ["Row"] * (
            not self.layout.has_a0 or self.takes_any_shape
        )

    @property
    def follows_cann(self) -> bool:
        """Whether the tiling's fields and budget are those of CANN's SoftmaxV2 template."""
        return self.layout.has_a0 and self.schedules == (Schedule.ONLINE,)

    @property
    def batches_chunks(self) -> bool:
        return self.shows_drift and self.schedules[-1] in (Schedule.ONLINE, Schedule.AUTO)

    @property
    def batches_lines(self) -> bool:
        """Whether a chunk may have more lines than one running sum should take."""
        columns = self.layout.has_a0 and not self.takes_any_shape  # where a narrow tile makes for many lines
        most = (self.spec.chunk_r or math.inf) if columns else self.MOST_UNBATCHED_LINES
        return self.shows_drift and most > self.chip.batch_lines

    @property
    def temp_arrays(self) -> int:
        """A plain full load has no running statistics to update, and the room that this saves goes to a longer R."""
        return 2 if self.schedules == (Schedule.FULL_LOAD,) and not self.spec.adjust else self.chip.temp_stats

    @property
    def sweeps(self) -> list[str]:
        """The operations that a chip without vector registers lays over a chunk."""
        return ["Add", "Sub", "Mul", "Max"] if self.op.reuses_exps else ["Add", "Sub", "Max"]

    @property
    def keeps_exps(self) -> list[bool]:
        """For each form of the sum of exps that a schedule needs, whether it stores the exps too."""
        return sorted({self._reuses_exps(schedule) for schedule in self.schedules})

    @property
    def shared_steps(self) -> list[str]:
        """The templates of the base class's steps."""
        chip, reduction = f"ascend/{self.chip.folder}", self._reduction_folder
        folds, schedules = self.layout.has_a0, set(self.schedules)
        online, max_first = schedules & {Schedule.ONLINE, Schedule.AUTO}, schedules - {Schedule.ONLINE, Schedule.AUTO}
        scratch = self.chip.needs_scratch
        wanted = {
            f"{chip}/pad.j2": True,
            f"{chip}/chunks.j2": scratch,
            f"{chip}/reduce.j2": scratch,
            f"{chip}/apply.j2": scratch,
            f"{reduction}/exp_sub.j2": scratch,
            f"{chip}/fill.j2": not scratch and schedules != {Schedule.FULL_LOAD},
            f"{chip}/copy.j2": self.shares_tiles or (scratch and (online or folds or self.spec.adjust)),
            f"{chip}/spread.j2": folds,
            f"{reduction}/merge.j2": self.batches_chunks or (online and folds),
            f"{reduction}/collapse.j2": online and folds,
            f"{reduction}/unfold.j2": max_first and folds,
            f"{chip}/normaliser.j2": scratch,
            f"{chip}/normalise.j2": False in self.keeps_exps,
            f"{chip}/pack.j2": self.packs,
        }
        return [template for template, needed in wanted.items() if needed]

    def layers(self, name: str) -> list[str]:
        """The templates that extend a schedule's `kernel.h`, `tiles.h` or `tiling.h`, lowest first."""
        return []

    def own_steps(self, schedule: Schedule) -> list[str]:
        """The templates of the steps that stand in one kernel class, beside the passes that call them."""
        steps = {
            Schedule.ONLINE: ["update"],
            Schedule.AUTO: ["update", "parts"] if self.shares_tiles else ["update"],
            Schedule.FULL_LOAD: ["whole"],
            Schedule.RECOMPUTE: ["recompute"],
        }[schedule]
        scale = [f"ops/{self.spec.op}/{self.chip.folder}_exps.j2"] * self._reuses_exps(schedule)
        return [f"{self._reduction_folder}/{step}.j2" for step in steps] + scale

    def buffers(self, schedule: Schedule) -> Table:
        slots = Slots.TILED if self.schedules == (Schedule.FULL_LOAD,) else Slots.DOUBLE
        x_slots = Slots.RING if schedule is Schedule.AUTO else slots
        x, output = self._inputs(x_slots), self.flow.output
        budgeted = Type.FLOAT if self.follows_cann else None
        y = Buffer(
            f"{output}Queue", f"chunks of {output}", Length.ELEMENTS, output.type, 1, "VECOUT", slots, budgeted=budgeted
        )
        others = [*self._of_statistics(schedule), *self._of_schedule(schedule), *self._scratch()]
        if not self.chip.needs_scratch:
            return Table((x, *others, y))
        # Two operands that lie a multiple of 512 bytes apart share their banks, and take twice as long to read.
        wide = Need.WIDE_OR_PACKED if self.packs else Need.WIDE
        need = wide if self.layout.has_a0 and not self.takes_any_shape else None
        gap = Buffer("bankGap", "keeps the statistics off the banks of the chunks", Length.BLOCK, need=need)
        chunks = [buffer for buffer in others if buffer.length is Length.ELEMENTS]
        return Table((x, y, *chunks, gap, *(buffer for buffer in others if buffer not in chunks)))

    @property
    def reduction(self) -> Reduction:
        assert self.op.reduction
        return self.op.reduction

    @property
    def statistics(self) -> tuple[str, ...]:
        """The arrays of `Stats`, which a team merges."""
        return self.reduction.statistics

    def statistic_buffer(self, statistic: str) -> str:
        return f"x{statistic.title()}Buf"

    @property
    def _reduction_folder(self) -> str:
        return f"reductions/{self.reduction.name}/{self.chip.folder}"

    def _reuses_exps(self, schedule: Schedule) -> bool:
        return schedule is Schedule.FULL_LOAD and self.op.reuses_exps

    def _of_statistics(self, schedule: Schedule) -> Iterator[Buffer]:
        for statistic in self.statistics:
            if schedule is Schedule.RECOMPUTE and statistic == "sum":
                yield Buffer("xSumBuf", "a sum for each level of the tree", Length.TREE)
            else:
                yield Buffer(self.statistic_buffer(statistic), f"the {statistic} of each slice", Length.STATS)

    def _of_schedule(self, schedule: Schedule) -> Iterator[Buffer]:
        count = len(self.statistics)
        if schedule is Schedule.FULL_LOAD and self.packs:
            yield self._packed()
        if schedule is not Schedule.FULL_LOAD and self.batches_chunks:
            yield Buffer("batchBuf", "the statistics of one batch", Length.STATS, arrays=count, need=Need.BATCHED)
        if self._reuses_exps(schedule) and not self.chip.needs_scratch:
            yield Buffer("expBuf", "the exps of a 16-bit x", Length.ELEMENTS, need=Need.NARROW)
        if schedule is not Schedule.FULL_LOAD and self.shares_tiles:
            for name, holds, length, position in (
                ("ownQueue", "this core's record", Length.STATS, "VECOUT"),
                ("teamQueue", "the records of its team", Length.PARTIALS, "VECIN"),
            ):
                yield Buffer(name, holds, length, arrays=count, position=position, slots=Slots.ONE, need=Need.TEAM)

    def _inputs(self, slots: Slots) -> Buffer:
        first, count = self.flow.first, len(self.flow.inputs)
        return Buffer(
            f"{first}Queue", f"chunks of {self.flow.read}", Length.ELEMENTS, first.type, count, "VECIN", slots
        )

    def _packed(self) -> Buffer:
        return Buffer("packedBuf", "the result before it is unpacked", Length.ELEMENTS, Type.Y, need=Need.PACKED)

    def _work(self) -> Buffer:
        return Buffer("workBuf", "a chunk in fp32", Length.ELEMENTS, shared=True)

    def _scratch(self) -> Iterator[Buffer]:
        """Without vector registers, each step goes through UB."""
        if not self.chip.needs_scratch:
            return
        yield self._work()
        yield Buffer("tempBuf", "scratch arrays", Length.STATS, arrays=self.temp_arrays, shared=True)
        if "Row" in self.walks:
            need = Need.BY_ROW if self.layout.has_a0 or self.packs else None
            yield Buffer("rowBuf", "a vector for each row", Length.ROW_VECTORS, need=need, shared=True)
            yield Buffer("blockBuf", "a block for each row", Length.ROW_BLOCKS, need=need, shared=True)
        if self.layout.has_a0:
            for name, holds in (("identityBuf", "each entry's own offset"), ("spreadBuf", "that of its first row")):
                yield Buffer(name, holds, Length.STATS, Type.OFFSET, need=Need.FOLDED, shared=True)
