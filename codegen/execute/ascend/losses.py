"""Calls the launchers of cross_entropy's mean or sum, and of its int32 index, on the CPU model."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from codegen.arrays import Arrays, Shape
from codegen.execute.ascend import ELEMENTS_A_SECOND, SECONDS, AscendProgram, Platform
from codegen.execute.ascend.launcher import Faults, LauncherAnswer

UNWRITTEN = 12345  # what each output holds before the call


class Step(IntEnum):
    REDUCE = 1
    REDUCE_BACKWARD = 2
    WIDEN_INDEX = 3


@dataclass(frozen=True)
class LossCall(Faults):
    step: Step
    shape: Shape
    platform: Platform
    inputs: Arrays
    is_mean: bool = True
    ignore_index: int = -100

    def __str__(self) -> str:
        return f"{self.step.name.lower()}_launch, {self.shape} on {self.platform}{self.faults_in_words()}"

    def blank_outputs(self) -> Arrays:
        slices = self.shape.a1 * self.shape.a0
        if self.step is Step.REDUCE:
            return {name: np.full(1, UNWRITTEN, np.float32) for name in ("result", "count")}
        name, dtype = ("index", np.int64) if self.step is Step.WIDEN_INDEX else ("d_loss", np.float32)
        return {name: np.full(slices if 0 < slices < 2**31 else 0, UNWRITTEN, dtype)}


def job_of(step: Step, shape: Shape, platform: Platform, is_mean: bool) -> dict[str, int]:
    seconds = SECONDS + min(abs(shape.a1 * shape.a0), 2**24) // ELEMENTS_A_SECOND
    return {**shape._asdict(), **vars(platform), "losses": step, "is_mean": is_mean, "seconds": seconds}


def call_launchers(program: AscendProgram, calls: Sequence[LossCall]) -> list[LauncherAnswer]:
    with tempfile.TemporaryDirectory() as name:
        jobs, folders = [], [Path(name, str(number)) for number in range(1, len(calls) + 1)]
        for call, folder in zip(calls, folders, strict=True):
            job = job_of(call.step, call.shape, call.platform, call.is_mean)
            job |= {"ignore_index": call.ignore_index, "folder": int(folder.name)}
            folder.mkdir()
            for operand, array in (call.inputs | call.blank_outputs()).items():
                array.tofile(folder / operand)
                job[f"{operand}_bytes"] = array.nbytes
            jobs.append(job | call.faults_for_the_job())
        answers = program.ask(jobs, Path(name), lambda index: f"in {calls[index]}")
        return [
            LauncherAnswer(
                **answer,
                outputs={each: np.fromfile(folder / each, like.dtype) for each, like in call.blank_outputs().items()},
            )
            for call, folder, answer in zip(calls, folders, answers, strict=True)
        ]
