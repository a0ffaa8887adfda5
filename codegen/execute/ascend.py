"""Runs a spec's Ascend C, with its own host tiling, on the CPU model."""

import json
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from codegen.arrays import Array, Arrays, Shape, numpy_type
from codegen.chips import Chip
from codegen.errors import KernelFault, Refused
from codegen.execute import children
from codegen.execute.build import build
from codegen.execute.counts import Counts
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.table import Operand, Role
from codegen.rendering import render
from codegen.spec import Spec
from codegen.targets.ascend import names

FAULT_STATUS = 3  # of a program in which the model found a broken rule
SECONDS = 5  # of CPU time for any job, and one more for each ELEMENTS_A_SECOND
ELEMENTS_A_SECOND = 20_000


@dataclass(frozen=True)
class Platform:
    """`Job::Read` in `machine/runner.h` reads each field by its name."""

    ub_size: int
    cores: int
    other_reading: bool = False  # of the places where the vendor's documents disagree
    only_core: int = -1

    @staticmethod
    def of(chip: Chip) -> "Platform":
        return Platform(chip.ub_size, chip.cores)


@dataclass(frozen=True)
class Launch:
    cores: int  # 0 when the tiling refused the shape
    tiling: dict[str, int]
    counts: Counts | None = None


def too_long(shape: Shape, target: str) -> Refused:
    """The error for a shape that a tiling refuses, which on a whole chip only full_load does."""
    return Refused(f"R = {shape.r} does not fit the UB of {target} with full_load; use `algorithm: online` or `auto`")


class AscendProgram:
    def __init__(self, spec: Spec, chip: Chip, files: Mapping[str, str], flags: Sequence[str] = ()) -> None:
        self.spec, self.op, self.chip = spec, op_of(spec), chip
        self.fields = re.findall(r"^\s*int64_t (\w+)\b", files.get("softmax_v2_tiling_data.h", ""), re.MULTILINE)
        kernel = names.kernel(spec)
        runner = render(
            "ascend/runner.cpp.j2",
            spec,
            entries=[names.entry(spec, pair) for pair in spec.dtypes],
            operands=self.op.operands,
            tiling_struct=kernel.tiling_struct,
            tiling_function=kernel.tiling_function,
            fields=self.fields,
        )
        self.program = build({**files, "runner.cpp": runner}, "runner.cpp", chip, flags)

    def execute(self, pair: AnyPair, shape: Shape, inputs: Arrays, platform: Platform | None = None) -> Arrays:
        """On the whole chip, unless a platform is given."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for operand in self.op.operands:
                (folder / operand.name).write_bytes(b"" if operand.role is Role.OUT else inputs[operand.name].tobytes())
            if shape.size and not self.launch(pair, shape, platform or Platform.of(self.chip), folder).cores:
                raise too_long(shape, self.chip.target)
            return {operand.name: self._read(operand, pair, shape, folder) for operand in self.op.outputs}

    def launch(self, pair: AnyPair, shape: Shape, platform: Platform, folder: Path | None = None) -> Launch:
        """Each operand is the file of its name in `folder`. Without files it runs on zeros, for the counts alone."""
        sizes = calls_of(self.spec).sizes(self.spec, pair, shape)
        typed = [operand for operand in self.op.operands if operand.typed_by]
        job = _job(shape, self.dtype_code(pair), platform) | {
            "entry": self.spec.dtypes.index(pair),
            "seconds": SECONDS + shape.size // ELEMENTS_A_SECOND,
            **{f"{o.name}_bytes": math.prod(sizes[o.name]) * o.dtype(pair).size for o in typed},
        }
        with tempfile.TemporaryDirectory() as empty:
            return self._ask([job], folder or Path(empty))[0]

    def tile(self, jobs: Sequence[tuple[Shape, int, Platform]]) -> list[Launch]:
        """The tiling of each (shape, dtype code, platform). Launches nothing."""
        return self._ask([_job(*job) for job in jobs], folder=None)

    def dtype_code(self, pair: AnyPair) -> int:
        """What the tiling is told of a pair."""
        return self.op.inputs[0].dtype(pair).code

    def _read(self, operand: Operand, pair: AnyPair, shape: Shape, folder: Path) -> Array:
        data = np.fromfile(folder / operand.name, np.uint8)
        if not operand.typed_by:
            return data
        sizes = calls_of(self.spec).sizes(self.spec, pair, shape)[operand.name]
        return data.view(numpy_type(operand.dtype(pair))).reshape(sizes)

    def _ask(self, jobs: Sequence[Mapping[str, int]], folder: Path | None) -> list[Launch]:
        lines = "".join(" ".join(f"{name} {value:d}" for name, value in job.items()) + "\n" for job in jobs)
        seconds = max((job["seconds"] for job in jobs), default=SECONDS)
        done = children.run([str(self.program)], lines, folder, seconds)
        if done.status == FAULT_STATUS:
            raise KernelFault(re.sub(r"[\w.]+/\.\./", "", done.errors.strip()))
        if done.status != 0:
            raise children.blame("the CPU model", done, seconds)
        answers = [json.loads(line) for line in done.output.splitlines()]
        return [
            Launch(
                answer["cores"],
                dict(zip(self.fields, answer["tiling"], strict=True)),
                Counts(**answer["counts"]) if "counts" in answer else None,
            )
            for answer in answers
        ]


def _job(shape: Shape, dtype_code: int, platform: Platform) -> dict[str, int]:
    return {**shape._asdict(), **vars(platform), "dtype_code": dtype_code, "entry": -1, "seconds": SECONDS}
