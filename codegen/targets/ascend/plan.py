"""The choices that every kernel's templates test. Each kind of op has a subclass, which lists its buffers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import ClassVar

from codegen.chips import VECTOR_FLOATS, Chip
from codegen.ops.table import Op, Per, Reduction
from codegen.spec import SoftmaxSpec
from codegen.targets.ascend import names
from codegen.targets.ascend.buffers import Buffer, Length, Need, Slots, Table
from codegen.targets.ascend.flow import Flow


class Layout(Enum):
    """How a tile lies in UB."""

    COLUMNS = "columns"
    ROWS = "rows"

    @property
    def has_a0(self) -> bool:
        return self is Layout.COLUMNS


class Schedule(Enum):
    """The passes of one kernel class. Each has its template in `ascend/schedules/`."""

    ONLINE = "online"
    FULL_LOAD = "full_load"
    RECOMPUTE = "recompute"
    AUTO = "auto"  # online, with chunks kept in UB between the passes
    REDUCE = "reduce"  # a fused op: the online pass of AUTO, and no second one
    MAP = "map"  # its backward, which reduces nothing


@dataclass(frozen=True)
class Plan(ABC):
    """What follows from a spec and a chip for one kernel: the forward, or the backward."""

    BATCH_CHUNKS: ClassVar = 64
    MOST_UNBATCHED_LINES: ClassVar = 512  # in a chunk of `auto`

    spec: SoftmaxSpec
    chip: Chip
    backward: bool = False

    @cached_property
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
        return f"{names.namespace(self.spec, self.backward)}_{self.chip.folder}"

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
    def scales(self) -> bool:
        """Whether x - max is scaled before its exp. An added mask comes after the scale, so there it is done sooner."""
        return self.spec.scale and not self.spec.has_added_mask

    @property
    def masks(self) -> bool:
        """Whether it applies a mask or `causal`."""
        return False

    @property
    def mask(self) -> str | None:
        """The kind of mask that this kernel reads."""
        return self.spec.mask if any(operand.per is Per.BROADCAST for operand in self.op.operands) else None

    @property
    def skips_hidden(self) -> bool:
        """Whether it reads a row only up to the diagonal."""
        return False

    @property
    def unrolls_short_rows(self) -> bool:
        """Whether its full load has steps of its own for rows of a few lines, which it cannot pack."""
        return self.masks and not self.chip.needs_scratch

    @property
    def joins_short_rows(self) -> bool:
        """Whether its full load may copy several short rows as one run, and move them to their lines in UB."""
        return self.masks and self.chip.needs_scratch

    @property
    def keeps_mask_bits(self) -> bool:
        """Whether it turns a mask and `causal` into one array of bits, to zero both dy and dx by it."""
        return self.backward and self.mask is not None and self.chip.needs_scratch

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
    def fills_by_mask(self) -> bool:
        """Whether it also finds the largest visible value of each row's mask, for `adjust`."""
        return self.adjusts and self.spec.fills_by_mask

    @property
    def clears_filled(self) -> bool:
        """Whether a slice to fill may hold anything, so that A2/A3 cannot get its fill by arithmetic alone."""
        return self.fills_by_mask and self.spec.has_added_mask

    @property
    def most_x_buffers(self) -> int:
        """One VECIN buffer is kept for a team's records, and in a backward one for `replaced`."""
        return self.chip.queue_buffers - 1 - (self.backward and self.spec.saves_replaced)

    @property
    def shows_drift(self) -> bool:
        return self.spec.shows_drift

    @property
    def spare_elements(self) -> int:
        """Room after each chunk in UB, which the backwards and the fused ops have on A2/A3.

        A comparison may read one vector past a chunk's end. Half a vector more keeps two chunks on different banks.
        """
        return VECTOR_FLOATS * 3 // 2 if self.chip.needs_scratch and (self.backward or self.spec.is_fused) else 0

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
        """Whether several cores may each take a part of one tile."""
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
    def may_skip_padding(self) -> bool:
        """Whether short rows may lie in UB as they do in x, so that one run brings a group of them."""
        return False

    @property
    def cuts_groups(self) -> bool:
        """Whether a group of rows may be cut into several chunks along R."""
        return False

    @property
    def holds_tiny_slices(self) -> bool:
        """Whether a packed slice of a few elements stays in registers from x to y."""
        return False

    @property
    def may_bypass_l2(self) -> bool:
        """Whether its tiling may keep what is read once out of L2, to leave that to what is written."""
        return self.writes_elements and (self.packs or self.takes_any_shape)

    @property
    def walks(self) -> list[str]:
        """The ways in which the vector steps walk a chunk. Packing makes columns of rows."""
        has_a0 = self.layout.has_a0
        return ["Column"] * (has_a0 or self.packs) + ["Row"] * (not has_a0 or self.takes_any_shape)

    @property
    def applying_walks(self) -> list[str]:
        """Those of `walks` in which a statistic is applied to each element."""
        return self.walks

    @property
    def follows_cann(self) -> bool:
        """Whether the tiling's fields and budget are those of CANN's SoftmaxV2 template."""
        return self.layout.has_a0 and self.schedules == (Schedule.ONLINE,)

    @property
    def batches_chunks(self) -> bool:
        return self.shows_drift and self.schedules[-1] in (Schedule.ONLINE, Schedule.AUTO)

    @property
    def most_lines(self) -> int:
        """In a chunk of `auto`. With a mask's bits, UB has no room for more than one batch of them."""
        return self.chip.batch_lines if self.keeps_mask_bits else self.MOST_UNBATCHED_LINES

    @property
    def batches_lines(self) -> bool:
        """Whether a chunk may have more lines than one running sum should take."""
        columns = self.layout.has_a0 and not self.takes_any_shape  # where a narrow tile makes for many lines
        most = (self.spec.chunk_r or math.inf) if columns else self.most_lines
        return self.shows_drift and most > self.chip.batch_lines

    @property
    def temp_arrays(self) -> int:
        """How many scratch arrays a chip without vector registers has."""
        return self.chip.temp_stats

    @property
    @abstractmethod
    def sweeps(self) -> list[str]:
        """The operations that a chip without vector registers lays over a chunk."""

    @property
    def keeps_exps(self) -> list[bool]:
        """For each form of the sum of exps that a schedule needs, whether it stores the exps too."""
        return [False]

    @abstractmethod
    def buffers(self, schedule: Schedule) -> Table:
        """What one kernel class holds in UB."""

    @property
    def reduction(self) -> Reduction:
        assert self.op.reduction
        return self.op.reduction

    @property
    def statistics(self) -> tuple[str, ...]:
        """The arrays of `Stats`."""
        return self.reduction.statistics

    @property
    def recorded(self) -> tuple[str, ...]:
        """Those in the record that a team's member writes. The optional ones take a second round."""
        optional = self.op.reduction.optional if self.op.reduction else ()
        return tuple(name for name in self.statistics if name not in optional)

    def statistic_buffer(self, statistic: str) -> str:
        return f"x{statistic.title()}Buf"

    def _batch_buffers(self) -> Iterator[Buffer]:
        if self.batches_chunks:
            count = len(self.statistics)
            yield Buffer("batchBuf", "the statistics of one batch", Length.STATS, arrays=count, need=Need.BATCHED)

    def _team_buffers(self) -> Iterator[Buffer]:
        if self.shares_tiles:
            count = len(self.recorded)
            for name, holds, length, position in (
                ("ownQueue", "this core's record", Length.STATS, "VECOUT"),
                ("teamQueue", "the records of its team", Length.PARTIALS, "VECIN"),
            ):
                yield Buffer(name, holds, length, arrays=count, position=position, slots=Slots.ONE, need=Need.TEAM)

    def _work(self) -> Buffer:
        return Buffer("workBuf", "a chunk in fp32", Length.ELEMENTS, shared=True)
