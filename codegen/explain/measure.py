"""The figures of one shape on one Ascend chip, from running the generated code on the CPU model."""

import re
from collections import Counter
from dataclasses import dataclass

from codegen.arrays import Shape
from codegen.chips import VECTOR_FLOATS, Chip
from codegen.execute.ascend import AscendProgram, Platform, too_long
from codegen.generation import generate_target
from codegen.spec import Pair, SoftmaxSpec


@dataclass(frozen=True)
class Figures:
    kernel: str
    cores: int
    ub_bytes: int
    reads: float
    busiest_core_bytes: int
    busiest_core_vector_cycles: int
    busiest_core_copies: int
    barriers: int
    floor_bytes: float  # one read and one write, spread evenly over all cores
    bytes_over_floor: float
    cycles_per_64: float
    workspace_bytes: int
    tiling: dict[str, int]
    ub_buffers: dict[str, int]


def _kernel(spec: SoftmaxSpec, tiling: dict[str, int]) -> str:
    if spec.algorithm != "auto":
        return f"{spec.layout.lower()}_{spec.algorithm}"
    if tiling["fullLoad"]:
        return "packed_full_load" if tiling["packed"] else "full_load"
    return "split_online" if tiling["parts"] > 1 else "online"


def measure(spec: SoftmaxSpec, chip: Chip, pair: Pair, shape: Shape) -> Figures:
    files = generate_target(spec, chip.target)
    launch = AscendProgram(spec, chip, files).launch(pair, shape, Platform.of(chip))
    if (counts := launch.counts) is None:
        raise too_long(shape, chip.target)
    buffers: Counter[str] = Counter()
    for file, line, size in counts.buffers:
        buffers[re.findall(r"InitBuffer\((\w+)", files[f"{chip.folder}/{file}"].splitlines()[line - 1])[0]] += size
    floor = shape.size * (pair.input.size + pair.output.size) / chip.cores
    return Figures(
        kernel=_kernel(spec, launch.tiling),
        cores=launch.cores,
        ub_bytes=counts.ub_bytes,
        reads=counts.bytes_read / (shape.size * pair.input.size),
        busiest_core_bytes=counts.bytes,
        busiest_core_vector_cycles=counts.vector_cycles,
        busiest_core_copies=counts.copies,
        barriers=counts.barriers,
        floor_bytes=floor,
        bytes_over_floor=counts.bytes / floor,
        cycles_per_64=counts.vector_cycles / (shape.size / chip.cores / VECTOR_FLOATS),
        workspace_bytes=launch.tiling.get("workspaceBytes", 0),
        tiling=launch.tiling,
        ub_buffers=dict(buffers),
    )
