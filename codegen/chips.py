"""Facts about the supported chips. Those of the Ascend chips are from asc-devkit 9.1.0."""

from dataclasses import dataclass

from codegen.dtypes import DType

VECTOR_FLOATS = 64
BLOCK_BYTES = 32
GPU_TILE_ELEMENTS = 32768  # the most that one Triton program holds in registers without spilling


@dataclass(frozen=True)
class Chip:
    target: str
    title: str
    arch: int  # __NPU_ARCH__; the compiler calls it dav-<arch>
    folder: str  # CANN's name for the folder of this architecture's kernels
    ub_size: int  # bytes of UB that a kernel may allocate
    cores: int  # vector cores in the vendor's benchmarks; a launcher asks the device
    line: int  # global memory moves in lines of this many bytes
    bytes_per_cycle: int  # one core's share of the memory bandwidth
    row_cycles: int  # to reduce a row's max and sum across the lanes
    stride_type: str  # of a copy's gaps,
    gap_bits: int  # and how much of it a gap in global memory may use
    max_width: int  # elements in a line of UB,
    max_width_reason: str  # and why no more
    stat_align: int  # an array of maxima or sums is a multiple of this many floats
    temp_stats: int  # further such arrays that the vector steps need

    @property
    def needs_scratch(self) -> bool:
        """Without vector registers, each step goes through UB: a chunk in fp32, and `temp_stats`."""
        return self.temp_stats > 0

    def longest_chunk(self, dtype: DType, by_row: bool, stat_arrays: int) -> int:
        """The longest chunk along R that fits UB in the narrowest tile, with an fp32 output."""
        width = VECTOR_FLOATS if by_row else BLOCK_BYTES // dtype.size
        stat_bytes = 4 * max(self.stat_align, 1 if by_row else width)
        fixed = (stat_arrays + self.temp_stats) * stat_bytes + 4 * width * (by_row and self.needs_scratch)
        lines = (self.ub_size - fixed) // (width * (2 * dtype.size + 2 * 4 + 4 * self.needs_scratch))
        return lines * width if by_row else lines


ASCEND950 = Chip(
    target="ascend950",
    title="Ascend 950",
    arch=3510,
    folder="dav310",
    ub_size=253952,
    cores=64,
    line=128,
    bytes_per_cycle=15,
    row_cycles=4,
    stride_type="int64_t",
    gap_bits=40,
    max_width=4096,
    max_width_reason="a wider one makes no copy faster",
    stat_align=8,
    temp_stats=0,
)
ASCEND910B = Chip(
    target="ascend910b",
    title="Atlas A2/A3",
    arch=2201,
    folder="dav220",
    ub_size=188416,  # the last 8 KiB are left to Select
    cores=48,
    line=512,
    bytes_per_cycle=20,
    row_cycles=17,
    stride_type="uint32_t",
    gap_bits=32,
    max_width=2040,
    max_width_reason="a repeat stride is at most 255 blocks",
    stat_align=64,  # Compares takes whole vectors
    temp_stats=4,
)
CHIPS = {chip.target: chip for chip in (ASCEND950, ASCEND910B)}
