"""Timings that Huawei measured. docs/simulator.md names their sources.

The samples' rows have the vendor's numbers. Add 2 was held out until it showed that `turn_bytes` matters.
"""

from typing import Literal, NamedTuple

from codegen.chips import ASCEND910B as A2
from codegen.chips import ASCEND950, Chip

FITTED, HELD_OUT = True, False


class Row(NamedTuple):
    chip: Chip
    name: str
    what: str
    launch: str  # the arguments of main.cpp, or the bytes of an elementwise op
    quantity: Literal["us", "vector us", "vector cycles"]
    measured: float
    fitted: bool


def _copy(number: int, what: str, tiles: str, on_950: tuple[float, bool], on_a2: tuple[float, bool]) -> list[Row]:
    """`tiles` is the matrix's columns, a tile's rows and columns, the bands, and the passes over each."""
    return [
        Row(chip, f"copy {number}", what, f"copy {chip.cores} {tiles}", "us", *figure)
        for chip, figure in ((ASCEND950, on_950), (A2, on_a2))
    ]


# The numbers of an add are the elements of a chunk, the buffers, and whether its inputs bypass L2. Those of a gelu or a
# chain are the floats of a step and the unrolling.
ROWS = [
    *_copy(1, "tiles of 1 x 128 B", "12288 1 64 1 1", (884.06, FITTED), (564.84, FITTED)),
    *_copy(2, "64 x 128 B", "12288 64 64 1 1", (208.64, FITTED), (233.54, FITTED)),
    *_copy(3, "64 x 2048 B", "12288 64 1024 1 1", (188.52, FITTED), (215.82, FITTED)),
    *_copy(4, "an odd row length", "12287 64 1024 1 1", (192.07, FITTED), (275.3, FITTED)),
    *_copy(5, "four passes over all", "12288 64 1024 1 4", (741.58, HELD_OUT), (828.06, FITTED)),
    *_copy(6, "four over each quarter", "12288 64 1024 4 4", (354.95, HELD_OUT), (365.74, HELD_OUT)),
    Row(ASCEND950, "add 1", "one core", "add 1 4096 1 0", "us", 8924.021, FITTED),
    Row(ASCEND950, "add 1", "one core", "add 1 4096 1 0", "vector us", 943.362, FITTED),
    Row(ASCEND950, "add 2", "all cores", "add 64 4096 1 0", "us", 310.489, FITTED),
    Row(ASCEND950, "add 3", "large chunks", "add 64 21760 1 0", "us", 251.684, FITTED),
    Row(ASCEND950, "add 3", "large chunks", "add 64 21760 1 0", "vector us", 11.121, FITTED),
    Row(ASCEND950, "add 4", "two buffers", "add 64 21760 2 0", "us", 247.665, FITTED),
    Row(ASCEND950, "add 5", "inputs bypass L2", "add 64 21760 2 1", "us", 182.04, HELD_OUT),
    Row(A2, "add 1", "one core", "add 1 4096 1 0", "us", 6909.6, FITTED),
    Row(A2, "add 1", "one core", "add 1 4096 1 0", "vector us", 761.65, FITTED),
    Row(A2, "add 2", "all cores", "add 48 4096 1 0", "us", 306.58, FITTED),
    Row(A2, "add 3", "large chunks", "add 48 16384 1 0", "us", 268.5, FITTED),
    Row(A2, "add 3", "large chunks", "add 48 16384 1 0", "vector us", 12.845, FITTED),
    Row(A2, "add 4", "two buffers", "add 48 16384 2 0", "us", 264.02, FITTED),
    Row(A2, "add 5", "inputs bypass L2", "add 48 16384 2 1", "us", 187.68, HELD_OUT),
    Row(ASCEND950, "softmax 1", "a barrier after each step", "step_by_step 1", "vector cycles", 31894, HELD_OUT),
    Row(ASCEND950, "softmax 2", "fused loops", "one_row_updating 1", "vector cycles", 3413, FITTED),
    Row(ASCEND950, "softmax 3", "two rows at once", "two_rows_updating 1", "vector cycles", 2197, HELD_OUT),
    Row(ASCEND950, "softmax 4", "one row, no mask updates", "one_row 1", "vector cycles", 3424, HELD_OUT),
    Row(ASCEND950, "softmax 5", "two rows, no mask updates", "two_rows 1", "vector cycles", 1785, FITTED),
    Row(ASCEND950, "gelu 1", "a chain of 8", "gelu 64 64 1", "us", 348.868, FITTED),
    Row(ASCEND950, "gelu 1", "a chain of 8", "gelu 64 64 1", "vector us", 66.277, FITTED),
    Row(ASCEND950, "gelu 2", "unrolled", "gelu 64 64 6", "us", 344.436, HELD_OUT),
    Row(ASCEND950, "gelu 2", "unrolled", "gelu 64 64 6", "vector us", 63.655, HELD_OUT),
    Row(ASCEND950, "chain 0", "a chain of 13, half the lanes", "one_loop 64 32 1", "vector us", 244.299, HELD_OUT),
    Row(ASCEND950, "chain 1", "all the lanes", "one_loop 64 64 1", "vector us", 125.203, FITTED),
    Row(ASCEND950, "chain 2", "two loops", "two_loops 64 1", "vector us", 97.184, FITTED),
    Row(ASCEND950, "chain 3", "two loops, unrolled", "two_loops 64 6", "vector us", 94.339, HELD_OUT),
]

# The fastest of CANN Bench's elementwise ops of each size, which read that many bytes and write as many. A copy stands
# for each. Row 3 of A2 is left out: that sigmoid is bound by its arithmetic, and takes 35.86 us.
ELEMENTWISE = [
    Row(chip, f"elementwise {number}", what, str(size), "us", measured, fitted)
    for chip, number, what, size, measured, fitted in [
        (ASCEND950, 1, "2.1 MB", 2_097_152, 3.75, HELD_OUT),
        (ASCEND950, 2, "8.4 MB", 8_376_312, 8.61, FITTED),
        (ASCEND950, 3, "34 MB", 33_554_432, 29.64, HELD_OUT),
        (ASCEND950, 4, "44 MB", 43_651_036, 37.46, FITTED),
        (ASCEND950, 5, "134 MB", 134_217_728, 168.32, HELD_OUT),
        (ASCEND950, 6, "268 MB", 268_435_456, 387.27, FITTED),
        (A2, 1, "2.1 MB", 2_060_378, 5.02, FITTED),
        (A2, 2, "8.4 MB", 8_376_312, 9.78, FITTED),
        (A2, 4, "44 MB", 43_651_036, 37.14, FITTED),
        (A2, 5, "134 MB", 134_217_728, 142.2, HELD_OUT),
        (A2, 6, "268 MB", 268_435_456, 354.19, FITTED),
    ]
]

# Each change that the vendor presents as a gain and measured as one, as (before, after).
OPTIMISATIONS = [
    ("copy 1", "copy 2"),
    ("copy 2", "copy 3"),
    ("copy 4", "copy 3"),
    ("copy 5", "copy 6"),
    ("add 1", "add 2"),
    ("add 2", "add 3"),
    ("add 3", "add 4"),
    ("add 4", "add 5"),
    ("softmax 1", "softmax 2"),
    ("softmax 2", "softmax 3"),
    ("softmax 3", "softmax 5"),
    ("softmax 4", "softmax 5"),
    ("gelu 1", "gelu 2"),
    ("chain 0", "chain 1"),
    ("chain 1", "chain 2"),
    ("chain 2", "chain 3"),
]
