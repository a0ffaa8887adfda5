"""Runs a spec's Ascend C, with its own host tiling, on the CPU model."""

import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from codegen.chips import Chip
from codegen.errors import KernelFault
from codegen.execute.arrays import Array, Shape, numpy_type
from codegen.execute.build import build
from codegen.rendering import render
from codegen.spec import AdjustPair, Pair, Spec
from codegen.targets.ascend import names

_FAULT_STATUS = 3


@dataclass(frozen=True)
class Platform:
    ub_size: int
    cores: int
    other_reading: bool = False  # of the places where the vendor's documents disagree
    only_core: int = -1

    @staticmethod
    def of(chip: Chip) -> "Platform":
        return Platform(chip.ub_size, chip.cores)


@dataclass(frozen=True)
class Counts:
    """What the model counted. All but the first two are those of the busiest core."""

    bytes_read: int  # of x
    written_end: int  # how far into y the cores wrote, in bytes
    bytes: int
    vector_cycles: int
    copies: int
    barriers: int
    ub_bytes: int
    buffers: list[tuple[str, int, int]]  # the file and line that asked for each buffer, and its size


@dataclass(frozen=True)
class Launch:
    cores: int  # 0 when the tiling refused the shape
    tiling: dict[str, int]
    counts: Counts | None = None


class Role(IntEnum):
    INPUT = 0
    OUTPUT = 1
    IN_PLACE = 2


class Buffer(NamedTuple):
    name: str
    role: Role
    size: int


class AscendProgram:
    def __init__(self, spec: Spec, chip: Chip, files: Mapping[str, str]) -> None:
        self.spec, self.chip = spec, chip
        kernel = names.kernel(spec)
        runner = render(
            "ascend/runner.cpp.j2",
            spec,
            entries=[names.entry(spec, pair) for pair in spec.dtypes],
            tiling_struct=kernel.tiling_struct,
            tiling_function=kernel.tiling_function,
            fields=re.findall(r"^\s*int64_t (\w+)\b", files.get("softmax_v2_tiling_data.h", ""), re.MULTILINE),
            pointers=len(kernel.pointers),
        )
        self.program = build({**files, "runner.cpp": runner}, "runner.cpp", chip)

    def tile(self, jobs: Sequence[tuple[Shape, int, Platform]]) -> list[Launch]:
        """The tiling of each (shape, dtype code, platform). Launches nothing."""
        return self._ask([_job(*job, entry=-1, buffers=[]) for job in jobs], folder=None, seconds=600)

    def launch(
        self, pair: Pair | AdjustPair, shape: Shape, buffers: Sequence[Buffer], platform: Platform, folder: Path
    ) -> Launch:
        """Each buffer is the file of its name in `folder`, or zeros if there is none."""
        code = (pair.input if isinstance(pair, Pair) else pair.res).code
        job = _job(shape, code, platform, self.spec.dtypes.index(pair), buffers)
        return self._ask([job], folder, seconds=30 + buffers[0].size / 1e5)[0]

    def count(self, pair: Pair, shape: Shape, platform: Platform) -> Launch:
        """Runs on zeros, for the counts alone."""
        with tempfile.TemporaryDirectory() as folder:
            return self.launch(pair, shape, softmax_buffers(pair, shape), platform, Path(folder))

    def softmax(self, pair: Pair, x: Array, platform: Platform) -> tuple[Array | None, Launch]:
        """y is None when the tiling refuses x, which is [A1, R, A0]."""
        shape = Shape(*x.shape)
        y = np.empty(shape, numpy_type(pair.output))
        launch = self._exchange(pair, shape, softmax_buffers(pair, shape), [x, y], platform)
        return (y if launch.cores else None), launch

    def adjust(
        self, pair: AdjustPair, res: Array, maxima: Array, shape: Shape, platform: Platform
    ) -> tuple[Array, bool]:
        """`res` and `maxima` are in the spec's layouts, and `shape` is (m, k, 1)."""
        res, cores = res.copy(), self.tile([(shape, pair.res.code, platform)])[0].cores
        if cores == 0:
            raise KernelFault(f"[tiling] the tiling refuses {list(shape[:2])}")
        flags = np.empty((cores, names.FLAG_BYTES // 4), np.int32)
        buffers = [
            Buffer("res", Role.IN_PLACE, res.nbytes),
            Buffer("max", Role.INPUT, maxima.nbytes),
            Buffer("flags", Role.OUTPUT, flags.nbytes),
        ]
        self._exchange(pair, shape, buffers, [res, maxima, flags], platform)
        return res, bool(flags.any())

    def _exchange(
        self, pair: Pair | AdjustPair, shape: Shape, buffers: list[Buffer], arrays: list[Array], platform: Platform
    ) -> Launch:
        with tempfile.TemporaryDirectory() as folder:
            for buffer, array in zip(buffers, arrays, strict=True):
                with Path(folder, buffer.name).open("wb") as file:
                    if buffer.role is not Role.OUTPUT:
                        file.write(array.tobytes())
                    file.truncate(buffer.size)
            launch = self.launch(pair, shape, buffers, platform, Path(folder))
            for buffer, array in zip(buffers, arrays, strict=True):
                if buffer.role is not Role.INPUT:
                    array[...] = np.fromfile(Path(folder, buffer.name), np.uint8).view(array.dtype).reshape(array.shape)
        return launch

    def _ask(self, jobs: list[str], folder: Path | None, seconds: float) -> list[Launch]:
        try:
            done = subprocess.run(
                self.program, input="\n".join(jobs), cwd=folder, capture_output=True, text=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise KernelFault(f"[hang] the kernel had not ended after {seconds:.0f} s") from None
        if done.returncode != 0:
            crash = f"[crash] the program ended with status {done.returncode}. " * (done.returncode != _FAULT_STATUS)
            raise KernelFault(crash + re.sub(r"[\w.]+/\.\./", "", done.stderr.strip()))
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        return [Launch(a["cores"], a["tiling"], Counts(**a["counts"]) if "counts" in a else None) for a in answers]


def softmax_buffers(pair: Pair, shape: Shape) -> list[Buffer]:
    return [
        Buffer("x", Role.INPUT, shape.size * pair.input.size),
        Buffer("y", Role.OUTPUT, shape.size * pair.output.size),
    ]


def _job(shape: Shape, code: int, platform: Platform, entry: int, buffers: Sequence[Buffer]) -> str:
    words = [*shape, code, platform.ub_size, platform.cores, int(platform.other_reading), platform.only_core, entry]
    return " ".join([*map(str, words), str(len(buffers)), *(f"{b.name} {b.role.value} {b.size}" for b in buffers)])
