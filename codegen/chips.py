"""Facts about the supported Ascend chips, from asc-devkit 9.1.0."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    target: str
    title: str
    arch: int  # __NPU_ARCH__; the compiler calls it dav-<arch>
    folder: str  # CANN's name for the folder of this architecture's kernels
    ub_size: int  # bytes of UB that a kernel may allocate
    cores: int  # vector cores in the vendor's benchmarks; a launcher asks the device
    line: int  # global memory moves in lines of this many bytes
    scratch_per_element: int  # UB that the vector steps need for each element of a chunk,
    scratch_per_column: int  # and for each of its columns


ASCEND950 = Chip("ascend950", "Ascend 950", 3510, "dav310", 253952, 64, 128, 0, 0)
ASCEND910B = Chip("ascend910b", "Atlas A2/A3", 2201, "dav220", 188416, 48, 512, 4, 24)
CHIPS = {chip.target: chip for chip in (ASCEND950, ASCEND910B)}
