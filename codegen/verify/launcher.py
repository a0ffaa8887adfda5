"""The checks of an Ascend folder's launcher."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from codegen.arrays import Shape
from codegen.errors import KernelFault
from codegen.execute.ascend import AscendProgram, Platform
from codegen.execute.ascend.launcher import LauncherAnswer, LauncherCall, Status, call_launcher
from codegen.ops.parts import AnyPair, calls_of
from codegen.verify.checks import EMPTY_SHAPES, Check, held
from codegen.verify.geometry import Trial, trials

MANY_SHAPES = 70  # more than a launcher is likely to remember


def checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    # The smallest of some long rows that needs a workspace or flags.
    sized = [f"{name}Bytes" for name in program.kernel.sized]
    rows = trials(program, pair, [(Shape(1, 2**bits, 1), Platform.of(program.chip)) for bits in range(4, 22)])
    with_buffer = [trial for trial in rows if any(trial.launch.tiling.get(field) for field in sized)][:1]
    shape = calls_of(program.spec).nearest_shape(program.spec, Shape(24, 200, 24))
    yield Check("launcher, bad calls", shape, pair.suffix, partial(_bad_calls, program, pair, shape, with_buffer), 0)
    if sized:
        yield Check("launcher, buffer sizes", shape, pair.suffix, partial(_buffer_sizes, program, pair, *sized), 1)
    run = partial(_changing_calls, program, pair, shape, with_buffer)
    yield Check("launcher, changing calls", shape, pair.suffix, run, work=200_000)


def _changing_calls(program: AscendProgram, pair: AnyPair, shape: Shape, with_buffer: Sequence[Trial]) -> float:
    """Each call differs from the first in one thing, so a tiling that is remembered by too short a key is wrong."""
    spec, nearest = program.spec, partial(calls_of(program.spec).nearest_shape, program.spec)
    few = Platform(program.chip.ub_size, 3)
    shapes = [nearest(shape._replace(**{name: size + 17})) for name, size in shape._asdict().items()]
    shapes += [nearest(Shape(1 + count % 3, 1 + count // 3, 1)) for count in range(MANY_SHAPES)]
    jobs: list[tuple[AnyPair, Shape, Platform]] = [(pair, shape, few), (pair, shape, replace(few, cores=1))]
    # With less UB a remembered tiling overflows. So does that of a narrower type, or else its rows are misaligned.
    for share in (4, 16, 64):
        small = Platform(few.ub_size // share, 1)
        jobs += [
            (each, shape, small)
            for each in (pair, *program.pairs)
            if trials(program, each, [(shape, small)])[0].launch.cores
        ]
    jobs += [(pair, each, few) for each in (*shapes, shape, shapes[-1], shapes[-2], shapes[3])]
    jobs += [(pair, trial.shape, trial.platform) for trial in with_buffer]
    calls = [LauncherCall(*job, inputs=program.cases.sample(spec, *job[:2])) for job in jobs]
    reference, ratios = program.reference, []
    for number, (call, answer) in enumerate(zip(calls, call_launcher(program, calls), strict=True), 1):
        try:
            _expect(answer, Status.OK, Status.OK, launches=1)
            if answer.cores > call.platform.cores:
                raise KernelFault(f"[launcher] it launches {answer.cores} cores")
            want = reference.expected(spec, call.pair, call.inputs)
            ratios.append(held(reference.compare(spec, call.pair, answer.outputs, want)))
        except KernelFault as fault:
            raise KernelFault(f"{fault} (in call {number} of the launcher, {call})") from None
    return max(ratio for ratio, call in zip(ratios, calls, strict=True) if call.pair == pair)


def _buffer_sizes(program: AscendProgram, pair: AnyPair, field: str) -> float:
    """The size function asks for all that the tiling needs. A null tensor keeps these calls from launching."""
    nearest, null = partial(calls_of(program.spec).nearest_shape, program.spec), program.op.inputs[0].name
    shapes = [nearest(Shape(a1, 3**power, a0)) for a1, power, a0 in product((1, 40), range(5, 14), (1, 40, 1000))]
    asked = trials(program, pair, [(shape, Platform.of(program.chip)) for shape in shapes])
    calls = [LauncherCall(pair, trial.shape, trial.platform, null=null) for trial in asked]
    for trial, call, answer in zip(asked, calls, call_launcher(program, calls), strict=True):
        if answer.buffer_bytes < (needed := trial.launch.tiling.get(field, 0)):
            raise KernelFault(f"[launcher] it asks for {answer.buffer_bytes} bytes, but needs {needed} ({call})")
    return 0


def _bad_calls(program: AscendProgram, pair: AnyPair, shape: Shape, with_buffer: Sequence[Trial]) -> float:
    """Each gets its status, and only the one whose launch fails gets as far as that."""
    kernel, good = program.kernel, LauncherCall(pair, shape, Platform.of(program.chip))
    unusable = [Shape(-1, 0, 1), Shape(0, -1, 1), Shape(0, 16, -1), Shape(2**40, 2**40, 1)]
    if program.spec.is_fused:  # its empty slices have results, which would stay unwritten
        unusable += [each for each in EMPTY_SHAPES if each.r == 0]
    empty = [each for each in (*EMPTY_SHAPES, Shape(0, 0, 0)) if each not in unusable]
    wanted = [(replace(good, shape=each), Status.OK) for each in empty]
    wanted += [(replace(good, shape=each), Status.UNUSABLE_SHAPE) for each in unusable]
    wanted += [(replace(good, platform=Platform(0, 0)), Status.NO_DEVICE)]
    wanted += [(replace(good, other_chip=True), Status.WRONG_CHIP)]
    wanted += [(replace(good, launch_fails=True), Status.LAUNCH_FAILED)]
    wanted += [(replace(good, null=tensor.name), Status.BAD_BUFFER) for tensor in kernel.tensors]
    for scalar in program.op.scalars:
        if scalar.name == "queries":  # those are rows
            columns = replace(good, shape=shape._replace(a0=3), scalars={scalar.name: np.asarray(1)})
            wanted += [(columns, Status.UNUSABLE_SHAPE)]
        for value in scalar.bad_values + (7,) * bool(scalar.divides):  # 7 does not divide the rows
            wanted += [(replace(good, scalars={scalar.name: np.asarray(value)}), Status.UNUSABLE_SHAPE)]
    for trial in with_buffer:
        call = LauncherCall(pair, trial.shape, trial.platform)
        wanted += [(replace(call, missing_bytes=1), Status.BAD_BUFFER)]
        wanted += [(replace(call, null=name), Status.BAD_BUFFER) for name in kernel.sized]
    for (call, status), answer in zip(wanted, call_launcher(program, [call for call, _ in wanted]), strict=True):
        try:
            # The size function sees no scalars, so it need not know what is wrong with such a call.
            shape_is_good = status in (Status.BAD_BUFFER, Status.LAUNCH_FAILED)
            shape_is_good |= bool(call.scalars) and answer.size_status == Status.OK
            _expect(answer, Status.OK if shape_is_good else status, status, launches=int(call.launch_fails))
            if answer.buffer_bytes and not shape_is_good:
                raise KernelFault(f"[launcher] it asks for {answer.buffer_bytes} bytes")
        except KernelFault as fault:
            raise KernelFault(f"{fault} ({call})") from None
    return 0


def _expect(answer: LauncherAnswer, size_status: Status, status: Status, launches: int) -> None:
    for function, got, want in [("size", answer.size_status, size_status), ("launch", answer.status, status)]:
        if got != want:
            raise KernelFault(f"[launcher] the {function} function returns status {got}, not {want.name}")
    if answer.launches != launches:
        raise KernelFault(f"[launcher] it launches {answer.launches} times, not {launches}")
