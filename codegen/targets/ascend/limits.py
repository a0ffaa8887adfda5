"""What the buffer table allows a spec to ask for."""

from codegen.chips import BLOCK_BYTES, VECTOR_FLOATS, Chip
from codegen.spec import Pair, SoftmaxSpec
from codegen.targets.ascend.buffers import Length, Need, Slots, Type
from codegen.targets.ascend.softmax import ForwardPlan

TALLEST_TREE = 32  # levels of the pairwise sum; no device holds 2^32 chunks that each fill UB


def longest_chunk(spec: SoftmaxSpec, chip: Chip, pair: Pair) -> int:
    """The longest chunk along R that fits UB in the narrowest tile, however long R is."""
    plan = ForwardPlan(spec, chip)
    (schedule,) = plan.schedules
    width = BLOCK_BYTES // pair.input.size if plan.layout.has_a0 else VECTOR_FLOATS
    stats = max(chip.stat_align, width if plan.layout.has_a0 else 1)

    def used(lines: int) -> int:
        return plan.buffers(schedule).bytes(
            {
                Length.ELEMENTS: lines * width,
                Length.STATS: stats,
                Length.TREE: TALLEST_TREE * stats,
                Length.ROW_VECTORS: VECTOR_FLOATS,
                Length.ROW_BLOCKS: VECTOR_FLOATS,
                Length.BLOCK: BLOCK_BYTES // 4,
                Type.X: pair.input.size,
                Type.Y: pair.output.size,
                Type.FLOAT: 4,
                Slots.ONE: 1,
                Slots.DOUBLE: 2,
                Need.BATCHED: 1,
            }
        )

    lines = (chip.ub_size - used(0)) // (used(1) - used(0))
    return lines if plan.layout.has_a0 else lines * width
