"""The checks of the Ascend kernels that make cross_entropy's mean or sum, and that widen its index."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from codegen.arrays import Arrays, Shape
from codegen.dtypes import DType
from codegen.errors import KernelFault
from codegen.execute.ascend import AscendProgram, Platform
from codegen.execute.ascend.launcher import Status
from codegen.execute.ascend.losses import LossCall, Step, call_launchers
from codegen.ops.bounds import compare_exactly, worst_with_specials
from codegen.targets.ascend.losses import CHUNK_SLICES, MOST_ALONE
from codegen.verify.checks import Check, held

BOUND = 2e-6  # of a result's magnitude. No loss is negative, so nothing cancels
ALONE, MANY = MOST_ALONE * CHUNK_SLICES, 5 * CHUNK_SLICES + 77
# Each side of a vector, of a chunk, and of the most that one core takes.
SHAPES = [Shape(slices, 1, 1) for slices in (0, 1, 63, 64, CHUNK_SLICES + 1, ALONE, ALONE + 1)] + [Shape(5, 0, 39)]
LONG = Shape(2**11 + 1, 1, 2**10)
# The last two have a half in common with a class, or with one of the other values that the index holds.
IGNORE_INDICES = (-100, 0, 2**32, -(2**63))


def checks(program: AscendProgram) -> Iterator[Check]:
    """They do not depend on the type of x, so they go under the first."""
    pair, chip, many = program.pairs[0].suffix, Platform.of(program.chip), Shape(MANY, 1, 1)
    for step in [Step.REDUCE_BACKWARD] if program.backward else [Step.REDUCE, Step.WIDEN_INDEX]:
        name = "an int32 index" if step is Step.WIDEN_INDEX else "mean and sum"
        yield Check(name, many, pair, partial(_values, program, step, chip), 4 * MANY)
        yield Check(f"{name}, bad calls", many, pair, partial(_bad_calls, program, _call(step, many, chip)), 0)
    if not program.backward:
        yield Check("a sum of two million", LONG, pair, partial(_long_sum, program, chip), LONG.size // 2)


def _call(step: Step, shape: Shape, platform: Platform, is_mean: bool = True, ignore_index: int = -100) -> LossCall:
    random, slices = np.random.default_rng(shape), shape.a1 * shape.a0
    inputs: Arrays
    if step is Step.REDUCE:
        index = random.choice([0, 1, -1, 2**32 - 100, *IGNORE_INDICES], slices)
        inputs = {"loss": np.where(index == ignore_index, 0, random.exponential(5, slices)), "index": index}
        inputs["loss"] = inputs["loss"].astype(np.float32)
    elif step is Step.REDUCE_BACKWARD:
        inputs = {"d_result": np.full(1, -2.5, np.float32), "count": np.full(1, slices // 2, np.float32)}
    else:
        inputs = {"narrow": random.choice([0, 1, -1, -100, 2**31 - 1, -(2**31)], slices).astype(np.int32)}
    return LossCall(step, shape, platform, inputs, is_mean, ignore_index)


def _expected(call: LossCall) -> Arrays:
    inputs = call.inputs
    if call.step is Step.WIDEN_INDEX:
        return {"index": inputs["narrow"].astype(np.int64)}
    if call.step is Step.REDUCE_BACKWARD:
        divisor = max(inputs["count"][0], 1) if call.is_mean else 1
        return {"d_loss": np.full(call.shape.a1 * call.shape.a0, float(inputs["d_result"][0]) / float(divisor))}
    count = (inputs["index"] != call.ignore_index).sum(keepdims=True).astype(np.float64)
    with np.errstate(invalid="ignore"):
        total = inputs["loss"].sum(dtype=np.float64, keepdims=True)
        return {"result": total / count if call.is_mean else total, "count": count}


def _checked(program: AscendProgram, calls: Sequence[LossCall]) -> tuple[float, list[Arrays]]:
    """The worst error over its bound, and the outputs of each call."""
    ratios, answers = [0.0], call_launchers(program, calls)
    for call, answer in zip(calls, answers, strict=True):
        try:
            if answer.status != Status.OK or answer.cores > call.platform.cores:
                raise KernelFault(f"[launcher] it returns status {answer.status}, and launches {answer.cores} cores")
            for name, want in _expected(call).items():
                got = answer.outputs[name]
                if want.size and name in ("index", "count"):
                    held(compare_exactly(got, want).of(name))
                elif want.size:
                    with np.errstate(all="ignore"):
                        errors = np.abs(got - want) / (BOUND * np.abs(want))
                    ratios.append(held(worst_with_specials(errors, got, want, DType.FP32).of(name)))
        except KernelFault as fault:
            raise KernelFault(f"{fault} (in {call})") from None
    return max(ratios), [answer.outputs for answer in answers]


def _values(program: AscendProgram, step: Step, chip: Platform) -> float:
    calls = [_call(step, shape, chip, is_mean) for shape in SHAPES for is_mean in (True, False)]
    if step is Step.REDUCE:
        few = _call(step, Shape(70, 1, 1), chip)
        calls += [_call(step, few.shape, chip, ignore_index=value) for value in IGNORE_INDICES]
        calls.append(replace(few, inputs={"loss": np.zeros(70, np.float32), "index": np.full(70, -100)}))
        for value in (np.nan, np.inf):
            loss = np.append(few.inputs["loss"][:-1], np.float32(value))
            calls.append(replace(few, inputs=few.inputs | {"loss": loss}))
    platforms = [chip, *(replace(chip, cores=cores, other_reading=True) for cores in (1, 2))]
    ratio, outputs = _checked(program, calls + [_call(step, Shape(MANY, 1, 1), each) for each in platforms])
    if len({b"".join(array.tobytes() for array in each.values()) for each in outputs[len(calls) :]}) > 1:
        raise KernelFault(f"[batch-variant] the bits of {step.name.lower()}_launch depend on the number of cores")
    return ratio


def _long_sum(program: AscendProgram, chip: Platform) -> float:
    """Equal losses round the same way each time, so one running sum would drift."""
    inputs: Arrays = {"loss": np.full(LONG.size, np.log(3), np.float32), "index": np.zeros(LONG.size, np.int64)}
    return _checked(program, [LossCall(Step.REDUCE, LONG, chip, inputs)])[0]


def _bad_calls(program: AscendProgram, good: LossCall) -> float:
    unusable = Shape(-1, 1, 1), Shape(1, 1, -1), Shape(2**40, 1, 2**40)
    wanted = [(replace(good, shape=shape), Status.UNUSABLE_SHAPE) for shape in unusable]
    wanted += [(_call(good.step, Shape(3, 1, 0), good.platform), Status.OK)]
    wanted += [(replace(good, platform=Platform(0, 0)), Status.NO_DEVICE)]
    wanted += [(replace(good, other_chip=True), Status.WRONG_CHIP)]
    wanted += [(replace(good, launch_fails=True), Status.LAUNCH_FAILED)]
    wanted += [(replace(good, null=name), Status.BAD_BUFFER) for name in (*good.inputs, *good.blank_outputs())]
    if good.step is Step.REDUCE:
        wanted += [(replace(good, null="workspace"), Status.BAD_BUFFER)]
        wanted += [(replace(good, missing_bytes=1), Status.BAD_BUFFER)]
    for (call, status), answer in zip(wanted, call_launchers(program, [call for call, _ in wanted]), strict=True):
        if answer.status != status:
            raise KernelFault(f"[launcher] it returns status {answer.status}, not {status.name} ({call})")
        if answer.launches and status not in (Status.OK, Status.LAUNCH_FAILED):
            raise KernelFault(f"[launcher] it launches, though it returns {status.name} ({call})")
    return 0
