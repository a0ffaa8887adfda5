"""The plan of softmax's and log_softmax's backward: `auto`'s schedules, with one sum as the reduction."""

from collections.abc import Iterator
from dataclasses import dataclass

from codegen.targets.ascend.buffers import Buffer, Length, Need, Type
from codegen.targets.ascend.plan import Layout, Schedule
from codegen.targets.ascend.softmax import SoftmaxPlan


@dataclass(frozen=True)
class BackwardPlan(SoftmaxPlan):
    """It picks its own schedule for each shape, whatever the forward's algorithm and layout."""

    backward: bool = True

    @property
    def layout(self) -> Layout:
        return Layout.COLUMNS

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        return Schedule.FULL_LOAD, Schedule.AUTO

    @property
    def scales(self) -> bool:
        return self.spec.scale

    @property
    def shows_drift(self) -> bool:
        """dy - sum may cancel, and then shows the sum's error in any type."""
        return True

    @property
    def adjusts(self) -> bool:
        return False

    @property
    def temp_arrays(self) -> int:
        return 2

    @property
    def sweeps(self) -> list[str]:
        return ["Add", "Sub" if self.spec.op == "softmax" else "Mul"] + ["Keep"] * self.spec.saves_replaced

    @property
    def line_cycles(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self.chip.costs.backward_line, self.chip.costs.backward_line

    def statistic_buffer(self, statistic: str) -> str:
        return f"{statistic}Buf"

    def _of_statistics(self, schedule: Schedule) -> Iterator[Buffer]:
        yield Buffer("sumBuf", "the sum of each slice", Length.STATS)

    def _packed(self) -> Buffer:
        return Buffer("packedBuf", "dy when it is packed", Length.ELEMENTS, Type.Y, need=Need.PACKED)

    def _work(self) -> Buffer:
        return Buffer("workBuf", "two chunks in fp32", Length.ELEMENTS, arrays=2, shared=True)
