"""The plans of kernels with a mask or `causal`. They are `auto`'s, for rows only, with one more step on each chunk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.targets.ascend.backward import BackwardPlan
from codegen.targets.ascend.buffers import Buffer, Length, Need, Slots, Table, Type
from codegen.targets.ascend.plan import Layout, Schedule
from codegen.targets.ascend.softmax import ForwardPlan, SoftmaxPlan


@dataclass(frozen=True)
class _Masks(SoftmaxPlan):
    """What the forward and the backward share."""

    @property
    def masks(self) -> bool:
        return True

    @property
    def drops(self) -> bool:
        return self.mask in ("keep", "drop")

    @property
    def read_step(self) -> int:
        """Where hidden keys are skipped, a row is read up to a multiple of this many.

        That is a cache line of 16-bit values. The 950 sums four lines at a time, so a row keeps its bits only if the
        hidden lines that its group adds to it come in fours.
        """
        return 256 if self.is_invariant else self.chip.line // 2

    @property
    def layout(self) -> Layout:
        return Layout.ROWS

    @property
    def packs(self) -> bool:
        return False

    @property
    def walks(self) -> list[str]:
        """On A2/A3, the records of a team are merged as columns."""
        return ["Column", "Row"] if self.chip.needs_scratch and self.shares_tiles else ["Row"]

    @property
    def applying_walks(self) -> list[str]:
        """The records of a backward are only added up, so no statistic is applied to them."""
        return ["Row"] if self.backward else self.walks

    def buffers(self, schedule: Schedule) -> Table:
        """`schedules/full_load.h.j2` says why a causal full load has a third buffer for its output."""
        table = super().buffers(schedule)
        if not self.skips_hidden or schedule is not Schedule.FULL_LOAD:
            return table
        name, holds = f"{self.flow.output}Queue", f"chunks of {self.flow.output}, computed and hidden ones in turn"
        return Table(tuple(replace(b, slots=Slots.TRIPLE, holds=holds) if b.name == name else b for b in table))

    def _inputs(self, slots: Slots) -> Buffer:
        inputs = super()._inputs(slots)
        if not self.mask:
            return inputs
        holds = f"{inputs.holds}, each with its mask"
        return replace(inputs, holds=holds, mask=Type.BYTE if self.drops else Type.MASK)

    def _scratch(self) -> Iterator[Buffer]:
        yield from super()._scratch()
        if self.drops and self.chip.needs_scratch:
            yield Buffer("bitsBuf", "a bit for each element of the mask", Length.ELEMENTS, Type.BYTE, shared=True)


@dataclass(frozen=True)
class MaskedPlan(_Masks, ForwardPlan):
    """`Prepare` turns a chunk of x into the values that the usual steps work on."""

    @property
    def values(self) -> str:
        """A2/A3 widens x in any case, and cannot select in bf16. An added mask's sum has to be fp32."""
        return "float" if self.chip.needs_scratch or self.mask == "add" else "T1"

    @property
    def values_buffer(self) -> str:
        """A2/A3 takes its exps in workBuf, and log_softmax needs the values again after that."""
        return "valuesBuf" if self.chip.needs_scratch and not self.op.reuses_exps else "workBuf"

    @property
    def skips_hidden(self) -> bool:
        return self.spec.causal

    @property
    def statistics(self) -> tuple[str, ...]:
        return self.reduction.statistics + ("mask",) * self.fills_by_mask

    def _of_statistics(self, schedule: Schedule) -> Iterator[Buffer]:
        yield from super()._of_statistics(schedule)
        if self.fills_by_mask:
            yield Buffer(self.statistic_buffer("mask"), "the largest visible value of each row's mask", Length.STATS)
        if self.fills_by_mask and self.mask != "add":
            yield Buffer("seenBuf", "0 for a visible element, and -inf for a hidden one", Length.ELEMENTS)

    def _of_schedule(self, schedule: Schedule) -> Iterator[Buffer]:
        """The exps of fp32 values overwrite them."""
        return (each for each in super()._of_schedule(schedule) if each.name != "expBuf" or self.values == "T1")

    def _scratch(self) -> Iterator[Buffer]:
        yield from super()._scratch()
        if self.values_buffer != "workBuf":
            need = None if self.mask == "add" else Need.NARROW
            yield Buffer("valuesBuf", "a masked chunk in fp32", Length.ELEMENTS, need=need, shared=True)
        if self.mask == "add" and self.chip.needs_scratch:
            holds = "a 16-bit mask in fp32, in the room that the tiling leaves for two fp32 ones"
            yield Buffer("addedBuf", holds, Length.ELEMENTS, need=Need.NARROW_MASK, shared=True)
        elif self.mask == "add":
            yield Buffer("workBuf", "a chunk with its mask added, in fp32", Length.ELEMENTS, shared=True)


@dataclass(frozen=True)
class MaskedBackwardPlan(_Masks, BackwardPlan):
    """A hidden element's dx is set to 0. Its dy counts in the sum of log_softmax, so only softmax can skip any."""

    backward: bool = True

    @property
    def skips_hidden(self) -> bool:
        return self.spec.op == "softmax" and self.spec.causal
