"""The plans of softmax and log_softmax. Their forward and their backward both reduce, and then write each element."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from codegen.targets.ascend.buffers import Buffer, Length, Need, Slots, Table, Type
from codegen.targets.ascend.plan import Plan, Schedule


@dataclass(frozen=True)
class SoftmaxPlan(Plan):
    """The buffers that the forward and the backward share."""

    @property
    @abstractmethod
    def line_cycles(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The tiling's estimate of one vector of 16-bit and of fp32 x: in the full-load kernel, and in the online."""

    def buffers(self, schedule: Schedule) -> Table:
        slots = Slots.TILED if self.schedules == (Schedule.FULL_LOAD,) else Slots.DOUBLE
        inputs, output = self._inputs(Slots.RING if schedule is Schedule.AUTO else slots), self._output(slots)
        own = [*self._of_statistics(schedule), *self._of_schedule(schedule), *self._flags(schedule)]
        others = [*own, *self._scratch()]
        if not self.chip.needs_scratch:
            return Table((inputs, *others, output))
        wide = Need.WIDE_OR_PACKED if self.packs else Need.WIDE
        need = wide if self.layout.has_a0 and not self.takes_any_shape else None
        return Table((inputs, output, *others)).with_bank_gap(need)

    def _inputs(self, slots: Slots) -> Buffer:
        first, count, holds = self.flow.first, len(self.flow.inputs), f"chunks of {self.flow.read}"
        return Buffer(f"{first}Queue", holds, Length.ELEMENTS, first.type, count, "VECIN", slots)

    def _output(self, slots: Slots) -> Buffer:
        output, budgeted = self.flow.output, Type.FLOAT if self.follows_cann else None
        holds = f"chunks of {output}"
        return Buffer(f"{output}Queue", holds, Length.ELEMENTS, output.type, 1, "VECOUT", slots, budgeted=budgeted)

    def _of_schedule(self, schedule: Schedule) -> Iterator[Buffer]:
        if schedule is not Schedule.FULL_LOAD:
            yield from (*self._batch_buffers(), *self._team_buffers())
        elif self.packs:
            yield self._packed()

    def _flags(self, schedule: Schedule) -> Iterator[Buffer]:
        if self.spec.saves_replaced:
            may_pack = self.packs and schedule is Schedule.FULL_LOAD
            length = Length.SECTIONS if may_pack and self.chip.section_align > 1 else Length.STATS
            position = "VECIN" if self.backward else "VECOUT"
            yield Buffer("replacedQueue", "`replaced`, as it is copied", length, position=position, slots=Slots.ONE)
            yield Buffer("replacedBuf", "`replaced`, in the order of the statistics", length, shared=True)

    @property
    def copies_values(self) -> bool:
        return self.shares_tiles or self.spec.saves_replaced

    @abstractmethod
    def _of_statistics(self, schedule: Schedule) -> Iterator[Buffer]: ...

    @abstractmethod
    def _packed(self) -> Buffer: ...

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
            for name, holds in (("identityBuf", "each value's own offset"), ("spreadBuf", "that of its first row")):
                yield Buffer(name, holds, Length.STATS, Type.OFFSET, need=Need.SHARED_LINES, shared=True)


@dataclass(frozen=True)
class ForwardPlan(SoftmaxPlan):
    """It has the spec's own algorithm and layout."""

    @property
    def line_cycles(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self.chip.costs.whole_line, self.chip.costs.online_line

    @property
    def may_skip_padding(self) -> bool:
        """The order of an unpadded row's sum depends on its place in the group, so it is not batch invariant."""
        return self.packs and self.takes_any_shape and not self.chip.joins_padded_rows and not self.is_invariant

    @property
    def holds_tiny_slices(self) -> bool:
        is_plain = self.op.reuses_exps and not self.adjusts
        return self.packs and self.takes_any_shape and is_plain and not self.chip.needs_scratch

    @property
    def temp_arrays(self) -> int:
        """A full load has no running statistics to update, and the room that this saves goes to a longer R."""
        return 2 if self.schedules == (Schedule.FULL_LOAD,) else super().temp_arrays

    @property
    def sweeps(self) -> list[str]:
        return ["Add", "Sub", *["Mul"] * self.op.reuses_exps, "Max", *["Keep"] * self.clears_filled]

    @property
    def keeps_exps(self) -> list[bool]:
        return sorted({self._reuses_exps(schedule) for schedule in self.schedules})

    def _reuses_exps(self, schedule: Schedule) -> bool:
        return schedule is Schedule.FULL_LOAD and self.op.reuses_exps

    def _of_statistics(self, schedule: Schedule) -> Iterator[Buffer]:
        for statistic in self.reduction.statistics:
            if schedule is Schedule.RECOMPUTE and statistic == "sum":
                yield Buffer("xSumBuf", "a sum for each level of the tree", Length.TREE)
            else:
                yield Buffer(self.statistic_buffer(statistic), f"the {statistic} of each slice", Length.STATS)

    def _of_schedule(self, schedule: Schedule) -> Iterator[Buffer]:
        yield from super()._of_schedule(schedule)
        if self._reuses_exps(schedule) and not self.chip.needs_scratch:
            yield Buffer("expBuf", "the exps of a 16-bit x", Length.ELEMENTS, need=Need.NARROW)

    def _packed(self) -> Buffer:
        return Buffer("packedBuf", "the result before it is unpacked", Length.ELEMENTS, Type.Y, need=Need.PACKED)
