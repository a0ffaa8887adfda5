"""Facts about the supported chips. Those of the Ascend chips are from asc-devkit 9.1.0."""

import re
from dataclasses import dataclass

VECTOR_FLOATS = 64
BLOCK_BYTES = 32
GPU_TILE_ELEMENTS = 32768  # the most that one Triton program holds in registers without spilling


@dataclass(frozen=True)
class FusedCosts:
    """The same as `Costs`, for the forward or the backward of a fused op."""

    line: tuple[float, float]  # a vector of 16-bit and of fp32 x
    group: float  # the steps on the slices of a group,
    slices: float  # and what each vector of slices adds to them
    chunk_in_elements: float
    pick: float = 0  # finding x at the indices in one chunk, where that is worth counting apart


@dataclass(frozen=True)
class Costs:
    """The cycles of our kernels' vector work, for the host tiling's estimate. machines.py has the chip's own rates."""

    whole_line: tuple[float, float]  # a vector of 16-bit and of fp32 x, in the full-load kernel
    online_line: tuple[float, float]  # and in the online one
    backward_line: tuple[float, float]  # and in either kernel of a backward
    packing: float  # a vector, there and back
    walk: float
    merge: float
    chunk: float
    chunk_in_elements: float  # the same as a number of elements, which sets the size of a chunk
    work_per_vector: float  # a round figure, which sets the number of cores for a small tensor
    reduce: FusedCosts
    map: FusedCosts


@dataclass(frozen=True)
class Chip:
    target: str
    title: str
    socs: str  # a pattern for CANN's names of its SoCs, in lower case, without "ascend", `_` and `-`
    compute_units: tuple[str, ...]  # what an operator project calls its families of SoCs
    arch: int  # __NPU_ARCH__; the compiler calls it dav-<arch>
    folder: str  # CANN's name for the folder of this architecture's kernels
    ub_size: int  # bytes of UB that a kernel may allocate
    cores: int  # vector cores in the vendor's benchmarks; a launcher asks the device
    line: int  # global memory moves in lines of this many bytes
    stride_type: str  # of a copy's gaps,
    gap_bits: int  # and how much of it a gap in global memory may use
    joins_padded_rows: bool  # rows that follow each other in global memory are one run, even with gaps in UB
    max_width: int  # elements in a line of UB,
    max_width_reason: str  # and why no more
    stat_align: int  # an array of maxima or sums is a multiple of this many floats
    temp_stats: int  # further such arrays that the vector steps need
    section_align: int  # a section of a packed chunk is a multiple of this many elements
    batch_lines: int  # lines whose sum takes 128 additions in a row
    queue_buffers: int  # that the queues of one position may have
    costs: Costs

    @property
    def needs_scratch(self) -> bool:
        """Without vector registers, each step goes through UB: a chunk in fp32, and `temp_stats`."""
        return self.temp_stats > 0


ASCEND950 = Chip(
    target="ascend950",
    title="Ascend 950",
    socs="950(pr|dt)?|950(pr|dt)95[0-9a-z]{2}x?|91095([0-9a-z]{2})?",  # CANN 8.5 calls it Ascend910_95
    compute_units=("ascend950",),
    arch=3510,
    folder="dav310",
    ub_size=253952,
    cores=64,
    line=128,
    stride_type="int64_t",
    gap_bits=40,
    joins_padded_rows=True,
    max_width=4096,
    max_width_reason="a wider one makes no copy faster",
    stat_align=8,
    temp_stats=0,
    section_align=1,
    batch_lines=512,
    queue_buffers=8,
    costs=Costs(
        whole_line=(5.6, 5),
        online_line=(6.3, 5.1),
        backward_line=(8, 5.5),
        packing=3,
        walk=15,
        merge=15,
        chunk=200,
        chunk_in_elements=1200,
        work_per_vector=12,
        reduce=FusedCosts(line=(4.5, 3.5), group=160, slices=40, chunk_in_elements=1200),
        map=FusedCosts(line=(5.5, 5), group=150, slices=40, chunk_in_elements=1200),
    ),
)
ASCEND910B = Chip(
    target="ascend910b",
    title="Atlas A2/A3",
    socs="910b(1|2|2c|3|4|41)|91093([0-9]{2})?|910c",  # the SoC Ascend910B, with no number, is an older chip
    compute_units=("ascend910b", "ascend910_93"),
    arch=2201,
    folder="dav220",
    ub_size=188416,  # the last 8 KiB are left to Select
    cores=48,
    line=512,
    stride_type="uint32_t",
    gap_bits=32,
    joins_padded_rows=False,
    max_width=2040,
    max_width_reason="a repeat stride is at most 255 blocks",
    stat_align=64,  # CompareScalar takes whole vectors
    temp_stats=4,
    section_align=16,
    batch_lines=128,
    queue_buffers=6,  # each holds an event id, and ids 6 and 7 are reserved
    costs=Costs(
        whole_line=(8.5, 6.5),
        online_line=(12.5, 9),
        backward_line=(9, 4),
        packing=2,
        walk=35,
        merge=35,
        chunk=320,
        chunk_in_elements=3000,
        work_per_vector=10,
        reduce=FusedCosts(line=(7, 6), group=750, slices=100, chunk_in_elements=6000, pick=250),
        map=FusedCosts(line=(13, 11), group=1000, slices=110, chunk_in_elements=6000),
    ),
)
CHIPS = {chip.target: chip for chip in (ASCEND950, ASCEND910B)}


def plain_name(soc: str) -> str:
    return re.sub(r"[\s_-]", "", soc.lower()).removeprefix("ascend")


def family_of(soc: str) -> Chip | None:
    """The chip that a SoC such as Ascend910B4 or Ascend950PR_9579 belongs to, if it is a supported one."""
    return next((chip for chip in CHIPS.values() if re.fullmatch(chip.socs, plain_name(soc))), None)
