"""Runs a spec's Ascend C, with its own host tiling, on the CPU model."""

import json
import math
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from codegen.arrays import Arrays, Shape, numpy_type
from codegen.chips import Chip
from codegen.dtypes import DType
from codegen.errors import KernelFault, Refused
from codegen.execute import children
from codegen.execute.build import build
from codegen.machines import Machine
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, Cases, Reference, calls_of, cases_of, reference_of
from codegen.ops.softmax import masks
from codegen.ops.table import Per, Role, kernel_pairs
from codegen.rendering import render
from codegen.spec import Spec
from codegen.targets.ascend import names
from codegen.targets.ascend.pairs import dtype_code

FAULT_STATUS = 3  # of a program in which the model found a broken rule
SECONDS = 3  # of CPU time for any job, and one more for each ELEMENTS_A_SECOND
ELEMENTS_A_SECOND = 20_000
LAUNCHER = "host/launch.asc"
SOURCE_SUFFIXES = (".h", ".hpp", ".inc", ".asc")
_ANSWER = '{"cores": '  # starts each answer; any other line is one that the generated code printed


@dataclass(frozen=True)
class Platform:
    """`Job::Read` in `runner.h` reads each field by its name."""

    ub_size: int
    cores: int
    other_reading: bool = False  # of the places where the vendor's documents disagree
    only_core: int = -1
    l2_size: int = 0  # in bytes. With 0, the tiling takes its chip's usual size

    @staticmethod
    def of(chip: Chip) -> "Platform":
        return Platform(chip.ub_size, chip.cores, l2_size=Machine(chip).l2_bytes)

    def __str__(self) -> str:
        reading = ", under the documents' other reading" * self.other_reading
        return f"{self.cores} core{'s' * (self.cores != 1)} with {self.ub_size} bytes of UB{reading}"


@dataclass(frozen=True)
class Counts:
    """What `machine/report.h` prints of a launch. All but the first are those of the busiest core."""

    bytes_read: int  # of the first input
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


def _fields(kernel: names.Kernel, files: Mapping[str, str]) -> list[str]:
    return re.findall(r"^\s*int64_t (\w+)\b", files.get(f"{kernel.folder}softmax_v2_tiling_data.h", ""), re.MULTILINE)


def _for_the_model(text: str) -> str:
    """kernel<<<...>>> is the one thing that g++ cannot parse. A comment stays, since it may hold half of one."""
    pattern = r"(?s)//[^\n]*|(\w+(?:<[^<>]*>)?)\s*<<<(.*?)>>>"
    return re.sub(pattern, lambda found: found.expand(r"RUNNER_LAUNCH((\1), \2)") if found[1] else found[0], text)


class AscendProgram:
    """The forward or the backward. One build serves the entries, the tiling functions and the launchers of both.

    With `only`, it has just that pair's entry and no launcher, and so builds several times faster.
    """

    def __init__(
        self,
        spec: Spec,
        chip: Chip,
        files: Mapping[str, str],
        flags: Sequence[str] = (),
        backward: bool = False,
        only: AnyPair | None = None,
    ) -> None:
        self.spec, self.chip, self.backward = spec, chip, backward
        self.kernel, self.op = names.kernel(spec, backward), op_of(spec, backward)
        built = [self.kernel] if only else names.kernels(spec)
        for kernel in built:
            if not any(name.startswith(kernel.folder) for name in files):
                raise KernelFault(f"[missing-file] there is no folder {kernel.folder}")
        self.fields = _fields(self.kernel, files)
        self.pairs: Sequence[AnyPair] = [only] if only else kernel_pairs(spec, backward)
        self.has_launcher = LAUNCHER in files and not only

        def entries(backward: bool) -> list[str]:
            return [names.entry(spec, pair, backward) for pair in ([only] if only else kernel_pairs(spec, backward))]

        kernels = [(each, entries(each.is_backward), _fields(each, files)) for each in built]
        context = {"kernels": kernels, "has_launcher": self.has_launcher, "losses": names.losses(spec)}
        runner = render("ascend/runner.cpp.j2", spec, **context)
        sources = {name: _for_the_model(text) for name, text in files.items() if name.endswith(SOURCE_SUFFIXES)}
        self.program = build({**sources, "runner.cpp": runner}, "runner.cpp", chip, flags)

    @property
    def cases(self) -> Cases:
        return cases_of(self.spec, self.backward)

    @property
    def reference(self) -> Reference:
        return reference_of(self.spec, self.backward)

    @property
    def may_refuse(self) -> bool:
        """A backward picks its own schedule, so it takes any R."""
        return not self.backward and calls_of(self.spec).may_refuse(self.spec)

    def refusal(self, shape: Shape) -> Refused:
        """The error for a shape that the tiling turns down."""
        target = self.chip.target
        if self.may_refuse:
            advice = "use `algorithm: online` or `auto`"
            return Refused(f"R = {shape.r} does not fit the UB of {target} with full_load; {advice}")
        limit = "; with an index, R must be less than 2^31" * (self.op.takes("index") and shape.r >= 2**31)
        return Refused(f"the tiling for {target} refuses {shape}{limit}")

    def execute(
        self,
        pair: AnyPair,
        shape: Shape,
        inputs: Arrays,
        platform: Platform | None = None,
        changes: Mapping[str, int] | None = None,
    ) -> Arrays:
        """On the whole chip, unless a platform is given."""
        platform = platform or Platform.of(self.chip)
        with tempfile.TemporaryDirectory() as name:
            self.write_operands(Path(name), inputs)
            if shape.size and not self.launch(pair, shape, platform, Path(name), changes, scalars=inputs).cores:
                raise self.refusal(shape)
            return self.read_outputs(Path(name), pair, shape)

    def launch(
        self,
        pair: AnyPair,
        shape: Shape,
        platform: Platform,
        folder: Path | None = None,
        changes: Mapping[str, int] | None = None,
        work: int | None = None,
        scalars: Arrays | None = None,
    ) -> Launch:
        """Each operand is the file of its name in `folder`. Without files it runs on zeros, for the counts alone.

        `changes` replaces fields of the tiling. `work` is how many elements are computed, if not all of them.
        A scalar that is not in `scalars` has its default.
        """
        job = self.job(pair, shape, platform, scalars or {}, work)
        job |= {f"{name}_is": value for name, value in (changes or {}).items()}
        with tempfile.TemporaryDirectory() as empty:
            return self._launch(self.ask([job], folder or Path(empty))[0])

    def tile(self, jobs: Sequence[tuple[Shape, int, Platform]]) -> list[Launch]:
        """The tiling of each (shape, dtype code, platform). Launches nothing."""
        answers = self.ask([self._job(*job) for job in jobs], None, lambda i: f"tiling {jobs[i][0]} for {jobs[i][2]}")
        return list(map(self._launch, answers))

    def dtype_code(self, pair: AnyPair) -> int:
        """What the tiling is told of a pair."""
        return dtype_code(self.spec, pair)

    def job(
        self, pair: AnyPair, shape: Shape, platform: Platform, scalars: Arrays, work: int | None = None
    ) -> dict[str, int]:
        job = self._job(shape, self.dtype_code(pair), platform)
        job |= {"entry": self.pairs.index(pair), "seconds": SECONDS + (work or shape.size) // ELEMENTS_A_SECOND}
        sizes = calls_of(self.spec).sizes(self.spec, pair, shape)
        for operand in self.kernel.tensors:
            count = masks.extent(shape, scalars) if operand.per is Per.BROADCAST else math.prod(sizes[operand.name])
            job[f"{operand.name}_bytes"] = count * operand.dtype(pair).size
        for scalar in self.op.scalars:
            value = scalars.get(scalar.name, scalar.default)
            job[scalar.name] = DType.FP32.to_bits(float(value)) if scalar.dtype is DType.FP32 else int(value)
        return job

    def _job(self, shape: Shape, dtype_code: int, platform: Platform) -> dict[str, int]:
        only_tiling = {"dtype_code": dtype_code, "entry": -1, "seconds": SECONDS, "backward": self.backward}
        return {**shape._asdict(), **vars(platform), **only_tiling}

    def write_operands(self, folder: Path, inputs: Arrays) -> None:
        for operand in self.op.operands:
            (folder / operand.name).write_bytes(b"" if operand.role is Role.OUT else inputs[operand.name].tobytes())

    def read_outputs(self, folder: Path, pair: AnyPair, shape: Shape) -> Arrays:
        """An operand that has no type is its bytes."""
        sizes, outputs = calls_of(self.spec).sizes(self.spec, pair, shape), {}
        for operand in self.op.outputs:
            data = np.fromfile(folder / operand.name, np.uint8)
            if operand.typed_by:
                data = data.view(numpy_type(operand.dtype(pair))).reshape(sizes[operand.name])
            outputs[operand.name] = data
        return outputs

    def ask(
        self,
        jobs: Sequence[Mapping[str, int]],
        folder: Path | None,
        describe: Callable[[int], str] | None = None,
        other_program: Path | None = None,
    ) -> list[Any]:
        """Runs the jobs in one process. `describe` names the job of a given index, should it fail."""
        text = "".join(" ".join([f"{name} {value:d}" for name, value in job.items()]) + "\n" for job in jobs)
        seconds = max((job["seconds"] for job in jobs), default=SECONDS)
        done = children.run([str(other_program or self.program)], text, folder, seconds)
        lines = done.output.splitlines()
        answers = [line for line in lines if line.startswith(_ANSWER)]
        sys.stderr.writelines(f"{line}\n" for line in lines if line and not line.startswith(_ANSWER))
        if done.status == 0 and len(answers) == len(jobs):
            return list(json.loads(f"[{','.join(answers)}]"))
        fault = KernelFault(re.sub(r"[\w.]+/\.\./", "", done.errors.strip()))
        error = fault if done.status == FAULT_STATUS else children.blame("the CPU model", done, seconds)
        raise type(error)(f"{error} ({describe(min(len(answers), len(jobs) - 1))})" if describe else error)

    def _launch(self, answer: Mapping[str, Any]) -> Launch:
        counts = Counts(**answer["counts"]) if "counts" in answer else None
        return Launch(answer["cores"], dict(zip(self.fields, answer["tiling"], strict=True)), counts)


def programs(spec: Spec, chip: Chip, files: Mapping[str, str], flags: Sequence[str] = ()) -> list[AscendProgram]:
    """The forward, and the backward if there is one."""
    return [AscendProgram(spec, chip, files, flags, kernel.is_backward) for kernel in names.kernels(spec)]
