"""Calls an Ascend folder's launcher on the CPU model, many times in one process, as a user's program does."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from codegen.arrays import Arrays, Shape
from codegen.errors import KernelFault
from codegen.execute.ascend import LAUNCHER, AscendProgram, Platform
from codegen.ops.parts import AnyPair


class Status(IntEnum):
    """`softmax_launch::Status`."""

    OK = 0
    UNUSABLE_SHAPE = 1
    BAD_BUFFER = 2
    NO_DEVICE = 3
    WRONG_CHIP = 4
    LAUNCH_FAILED = 5


@dataclass(frozen=True, kw_only=True)
class Faults:
    """What is wrong with a call of a launcher, on purpose."""

    null: str = ""  # the pointer to pass as null
    missing_bytes: int = 0  # by how much the workspace or flags are said to be too small
    other_chip: bool = False
    launch_fails: bool = False

    def faults_for_the_job(self) -> dict[str, int]:
        switches = {"other_chip": self.other_chip, "launch_fails": self.launch_fails, f"{self.null}_is_null": True}
        return {"missing_bytes": self.missing_bytes, **switches}

    def faults_in_words(self) -> str:
        words = f", {self.null} null" * bool(self.null) + ", too few bytes" * bool(self.missing_bytes)
        return words + ", on another chip" * self.other_chip + ", the launch fails" * self.launch_fails


@dataclass(frozen=True)
class LauncherCall(Faults):
    """Asks for the size of the workspace or flags, then launches."""

    pair: AnyPair
    shape: Shape
    platform: Platform  # with no cores, there is no device
    inputs: Arrays = field(default_factory=dict)  # without them, each tensor is a few zeros
    scalars: Arrays = field(default_factory=dict)  # for a call without inputs

    def __str__(self) -> str:
        scalars = "".join(f", {name} = {value}" for name, value in self.scalars.items())
        return f"{self.pair.suffix} {self.shape} on {self.platform}{self.faults_in_words()}{scalars}"


@dataclass(frozen=True)
class LauncherAnswer:
    size_status: int
    buffer_bytes: int
    status: int
    launches: int
    cores: int
    outputs: Arrays  # of a call that had inputs, and launched


def call_launcher(program: AscendProgram, calls: Sequence[LauncherCall]) -> list[LauncherAnswer]:
    if not program.has_launcher:
        raise KernelFault(f"[missing-file] there is no {LAUNCHER}")
    with tempfile.TemporaryDirectory() as name:
        jobs, folders = [], [Path(name, str(number)) for number in range(1, len(calls) + 1)]
        for call, folder in zip(calls, folders, strict=True):
            job = program.job(
                call.pair, call.shape if call.inputs else Shape(1, 16, 1), call.platform, call.inputs | call.scalars
            )
            job |= {"launcher": 1, "folder": int(folder.name)}
            jobs.append(job | call.shape._asdict() | call.faults_for_the_job())
            if call.inputs:
                folder.mkdir()
                program.write_operands(folder, call.inputs)
        answers = program.ask(jobs, Path(name), lambda index: f"in call {index + 1} of the launcher, {calls[index]}")
        return [
            LauncherAnswer(
                **answer,
                outputs=program.read_outputs(folder, call.pair, call.shape) if call.inputs and answer["cores"] else {},
            )
            for call, folder, answer in zip(calls, folders, answers, strict=True)
        ]
