"""The plans of a fused op's kernels. Its forward only reduces, and its backward only maps."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from codegen.ops.fused import INDEX
from codegen.ops.table import Operand, Per
from codegen.targets.ascend.buffers import Buffer, Length, Need, Slots, Table, Type
from codegen.targets.ascend.plan import Plan, Schedule


@dataclass(frozen=True)
class FusedPlan(Plan):
    """What the forward and the backward share: the tiles of `auto`, and operands with one value for each slice."""

    @property
    def takes_any_shape(self) -> bool:
        return True

    @property
    def packs(self) -> bool:
        return True

    @property
    def cuts_groups(self) -> bool:
        """Only without vector registers do the steps on a group's slices take long enough for that to pay."""
        return self.chip.needs_scratch and not self.is_invariant

    @property
    def has_index(self) -> bool:
        return INDEX in self.op.operands

    @property
    def slice_inputs(self) -> list[Operand]:
        """The fp32 ones. In their buffer they follow the index, which takes two arrays."""
        return [operand for operand in self.op.inputs if operand.per is Per.SLICE and operand != INDEX]

    def buffers(self, schedule: Schedule) -> Table:
        x = Buffer("xQueue", "chunks of x", Length.ELEMENTS, Type.X, position="VECIN", slots=Slots.DOUBLE)
        packed = Buffer("packedBuf", "a packed chunk", Length.ELEMENTS, Type.X, need=Need.PACKED)
        arrays = (Buffer(self.statistic_buffer(name), f"Stats::{name}", Length.STATS) for name in self.statistics)
        *own, output = self._own_buffers()
        others = [packed, *arrays, *self._slice_buffers(), *own]
        if not self.chip.needs_scratch:
            return Table((x, *others, output))
        return Table((x, *others, *self._scratch(), output)).with_bank_gap()

    @abstractmethod
    def _own_buffers(self) -> Iterator[Buffer]:
        """The last of them is the queue of its output."""

    def _slice_buffers(self) -> Iterator[Buffer]:
        if arrays := 2 * self.has_index + len(self.slice_inputs):
            holds = "the inputs that have one value for each slice"
            yield Buffer("sliceQueue", holds, Length.SLICES, arrays=arrays, position="VECIN", slots=Slots.ONE)
        if self.has_index:
            yield Buffer("indexBuf", "each index in 32 bits, or IGNORED or OUTSIDE", Length.SLICES, Type.OFFSET)
        if self.has_index and self.chip.needs_scratch:
            yield Buffer("halvesTable", "where the lower half of each index is", Length.SLICES, Type.OFFSET)

    def _scratch(self) -> Iterator[Buffer]:
        yield self._work()
        if self.spec.entropy or (self.backward and self.has_index):
            yield Buffer("spareBuf", "a second one", Length.ELEMENTS, shared=True)
        yield Buffer("tempBuf", "scratch arrays", Length.STATS, arrays=self.temp_arrays, shared=True)
        yield Buffer("blockBuf", "a block for each row", Length.ROW_BLOCKS, need=Need.BY_ROW, shared=True)


@dataclass(frozen=True)
class ReducePlan(FusedPlan):
    """The forward."""

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        return (Schedule.REDUCE,)

    @property
    def batches_chunks(self) -> bool:
        return True

    @property
    def statistics(self) -> tuple[str, ...]:
        """A team merges x at the index too, since only one of its members has read it."""
        return self.reduction.statistics + ("picked",) * self.has_index + self.reduction.optional

    @property
    def sweeps(self) -> list[str]:
        return ["Add", "Sub", "Max"]

    def _own_buffers(self) -> Iterator[Buffer]:
        yield Buffer("statTable", "where each slice has its statistics", Length.SLICES, Type.OFFSET)
        if self.has_index:
            yield Buffer("startTable", "where each slice starts in a chunk", Length.SLICES, Type.OFFSET)
        yield from (*self._batch_buffers(), *self._team_buffers())
        if self.spec.entropy and self.shares_tiles and self.chip.needs_scratch:
            yield Buffer("rescaleBuf", "scratch for the merge of a team", Length.PARTIALS, need=Need.TEAM)
        count = len(self.op.outputs)
        # The optional statistics take the room of a second buffer, so that a call without them has tiles as large.
        slots = Slots.ONE if self.reduction.optional else Slots.DOUBLE
        yield Buffer("resultQueue", "the outputs", Length.SLICES, arrays=count, position="VECOUT", slots=slots)

    def _scratch(self) -> Iterator[Buffer]:
        yield from super()._scratch()
        yield Buffer("rowBuf", "a vector for each row", Length.ROW_VECTORS, need=Need.BY_ROW, shared=True)
        yield Buffer(
            "identityBuf", "each value's own offset", Length.STATS, Type.OFFSET, need=Need.SHARED_LINES, shared=True
        )


@dataclass(frozen=True)
class MapPlan(FusedPlan):
    """The backward."""

    backward: bool = True

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        return (Schedule.MAP,)

    @property
    def gradients(self) -> list[str]:
        """The names of those that arrive for the op's results."""
        return [operand.camel for operand in self.slice_inputs if operand.name.startswith("d_")]

    @property
    def factors(self) -> tuple[str, ...]:
        """What the op's own step works out for each slice, from the gradients of its results."""
        return ("weight",) + ("slope",) * self.spec.entropy + ("bonus",) * self.has_index

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("max", *self.factors) + ("index",) * self.has_index

    def statistic_buffer(self, statistic: str) -> str:
        return f"{statistic}OfStatBuf" if statistic == "index" else f"{statistic}Buf"

    @property
    def sweeps(self) -> list[str]:
        return ["Add"] * self.has_index + ["Sub", "Mul", "Keep"]

    def _own_buffers(self) -> Iterator[Buffer]:
        yield Buffer("sliceTable", "the slice that each value of the statistics is for", Length.STATS, Type.OFFSET)
        if self.has_index and self.chip.needs_scratch:
            yield Buffer("rowTable", "each element's place along R within a chunk", Length.ELEMENTS)
        elif self.has_index:
            yield Buffer("rowTable", "each element's place along R within a line", Length.LINE, Type.OFFSET)
        yield Buffer("dxQueue", "chunks of dx", Length.ELEMENTS, Type.X, position="VECOUT", slots=Slots.DOUBLE)
