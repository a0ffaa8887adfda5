"""What the CPU model reports of a launch. `machine/report.h` prints it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Counts:
    """What the model counted. All but the first two are those of the busiest core."""

    bytes_read: int  # of the first input
    written_end: int  # how far into the first output the cores wrote, in bytes
    bytes: int
    vector_cycles: int
    copies: int
    barriers: int
    ub_bytes: int
    buffers: list[tuple[str, int, int]]  # the file and line that asked for each buffer, and its size
