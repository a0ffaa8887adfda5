"""The checks of a Triton module."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import cast

import numpy as np

from codegen.arrays import Array, Shape, numpy_type, rounded
from codegen.chips import GPU_TILE_ELEMENTS
from codegen.errors import KernelFault, Refused
from codegen.execute.triton import Compiled, Setup, TritonProgram
from codegen.execute.triton_views import View
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, Case, Steps, calls_of, cases_of, gradient_reference_of, reference_of
from codegen.spec import Pair, SoftmaxSpec, Spec
from codegen.targets.triton import chunk_length
from codegen.verify.checks import EMPTY_SHAPES, Check, held
from codegen.verify.triton_views import FOR_EVERY_PAIR, LONG_VIEWS, LONGER_VIEWS, SMALL_GPU, VIEWS

# The interpreter takes milliseconds for each chunk of each tile, almost whatever its size.
MOST_CHUNKS = 600  # in one case
MOST_WORK = 16_000_000  # of all checks of a pair; past it, the dearest are left out
SECONDS_A_CHUNK = 0.1  # after this long, a kernel counts as never ending
TYPICAL_CHUNK = 4096  # elements
SHORT_CHUNK = 67  # for the hard cases with SMALL_GPU, whose lengths are made from it
# Tensors that take branches of auto's kernels which the typical shapes do not.
PEELED, IN_STRIPS = View.ordered((4096, 50257)), View.ordered((8, 150, 16384), 1, (0, 2, 1))


def _chunks(spec: Spec, shape: Shape, constants: Mapping[str, int]) -> int:
    """About how many chunks the module works through. Only a spec's `chunk` can make that many for a small tensor."""
    by_size = math.ceil(shape.size / min(constants.get("CHUNK_ELEMENTS", TYPICAL_CHUNK), TYPICAL_CHUNK))
    by_size *= 2 if shape.r > GPU_TILE_ELEMENTS else 1  # such a slice is read at least twice
    if not isinstance(spec, SoftmaxSpec) or not shape.size:
        return by_size
    asked = chunk_length(spec)
    chunk = min(asked, constants.get("CHUNK_R", asked)) if asked else shape.r
    width = max(TYPICAL_CHUNK // shape.r, min(shape.a0, 16), 1)
    if spec.chunk.a0 and shape.a0 > max(spec.chunk.a0 // 2, 1):
        width = min(width, spec.chunk.a0)
    return max(by_size, math.ceil(shape.r / chunk) * math.ceil(shape.a1 * shape.a0 / width))


def _work(chunks: int, constants: Mapping[str, int]) -> int:
    """In elements of a typical chunk. With small tiles there are more programs, and each takes as long as a chunk."""
    return max(chunks, 1) * TYPICAL_CHUNK * (2 if constants else 1)


def _too_long(spec: Spec, shape: Shape, constants: Mapping[str, int]) -> bool:
    return calls_of(spec).may_refuse(spec) and shape.r > constants.get("LARGEST_TILE", GPU_TILE_ELEMENTS)


def _as_held(view: View | None, array: Array) -> Array:
    """The values that the view can hold: along a dim with a stride of 0, they are all the first."""
    if view is None:
        return array
    first = tuple(slice(None if stride else 1) for stride in view.strides)
    return np.broadcast_to(array.reshape(view.sizes)[first], view.sizes).reshape(array.shape).copy()


def _forward(program: TritonProgram, pair: AnyPair, case: Case, setup: Setup) -> float | None:
    spec, inputs, first = program.spec, case.inputs(), program.op.inputs[0].name
    inputs[first] = _as_held(setup.view, inputs[first])
    try:
        got = program.execute(pair, case.shape, inputs, setup)
    except Refused as refusal:
        if _too_long(spec, case.shape, setup.constants):
            return None
        raise KernelFault(f"[refused] {refusal}") from None
    sizes = calls_of(spec).sizes(spec, pair, case.shape)
    for operand in program.op.outputs:
        array = got[operand.name]
        if operand.typed_by and (array.shape, array.dtype) != (sizes[operand.name], numpy_type(operand.dtype(pair))):
            raise KernelFault(f"[wrong-shape] {operand.name} is {list(array.shape)} {array.dtype}")
    reference = reference_of(spec)
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs))) if case.shape.size else 0


def _gradient(program: TritonProgram, pair: Pair, shape: Shape, setup: Setup) -> float:
    spec = program.spec
    x, dy = np.random.default_rng(shape).normal(scale=2, size=(2, *shape))
    if spec.adjust:
        x[-1, :, 0] = spec.adjust.values(pair.input)[0]
    x, dy = rounded(x, pair.input), _as_held(setup.view, rounded(dy + 1, pair.output))
    y, dx = program.gradient(pair, x, dy, setup)
    return held(gradient_reference_of(spec).compare_gradient(spec, pair, x, y, dy, dx))


def _usage(program: TritonProgram, pair: AnyPair, function: str) -> float:
    program.inside("codegen.verify.triton_usage", function, program.spec, pair)
    return 0


def _cases(spec: Spec, pair: AnyPair) -> Iterator[tuple[Case, View | None, dict[str, int]]]:
    """Each case, with the view that it is passed as and the module's constants for it."""
    cases, op = cases_of(spec), op_of(spec)
    steps = cases.steps(spec)
    steps = steps._replace(chunk=1 << steps.chunk.bit_length() - 1)  # Triton's tiles are powers of two

    def varied(name: str, shape: Shape) -> Iterator[Case]:
        return (Case(name, shape, inputs.copy) for inputs in cases.varied(spec, pair, shape))

    for case in (*cases.sized(spec, pair, steps), *cases.hard(spec, pair, steps)):
        yield case, None, {}
    if not op.reduction:  # only such a function takes any view, along any dim
        return
    for index, shape in enumerate(EMPTY_SHAPES, 1):
        yield Case(f"empty, {index}", shape, partial(cases.sample, spec, pair, shape)), None, {}
    # Addressing hardly depends on the types, so only the pair with the finest result takes every view.
    finest = max(spec.dtypes, key=lambda other: op.outputs[0].dtype(other).size)
    for name, view in VIEWS.items():
        if pair == finest or name in FOR_EVERY_PAIR:
            yield next(varied(f"view: {name}", view.shape)), view, {}
    for name, view in (LONG_VIEWS | LONGER_VIEWS).items():
        if pair == finest or name in FOR_EVERY_PAIR:
            yield from ((case, view, SMALL_GPU) for case in varied(f"small tiles: {name}", view.shape))
    for case in cases.hard(spec, pair, Steps(SHORT_CHUNK, steps.tile)):
        if SHORT_CHUNK < case.shape.r <= SMALL_GPU["LARGEST_TILE"]:
            yield Case(f"small tiles: {case.name}", case.shape, case.inputs), None, SMALL_GPU


def _usages(program: TritonProgram) -> dict[str, str]:
    """The functions of triton_usage.py, by the name of their check. Older modules made none of these promises."""
    if "_INTERPRETED" not in program.text:
        return {}
    if not program.op.reduction:
        return {"errors": "adjust_errors", "op names": "importing"}
    usages = {
        "errors": "errors",
        "transforms and modes": "transforms",
        "autocast": "autocast",
        "enable()": "enabling",
        "op names": "importing",
    }
    return usages | ({"offsets past 2^31": "far_ends"} if "interpreter" in program.where() else {})


def _all_checks(program: TritonProgram, pair: AnyPair) -> Iterator[Check]:
    spec = program.spec
    gradient_shapes = cases_of(spec).gradient_shapes(spec)
    gradients: dict[str, tuple[Shape, View | None, dict[str, int]]] = {
        name: (shape, None, {}) for name, shape in gradient_shapes.items()
    }
    for case, view, constants in _cases(spec, pair):
        if (chunks := _chunks(spec, case.shape, constants)) <= MOST_CHUNKS:
            forward = partial(_forward, program, pair, case, Setup(view, constants, chunks * SECONDS_A_CHUNK))
            yield Check(case.name, case.shape, pair.suffix, forward, _work(chunks, constants))
        if gradient_shapes and view and not _too_long(spec, case.shape, constants):
            gradients[case.name] = case.shape, view, constants
    for name, (shape, view, constants) in gradients.items():
        if (chunks := _chunks(spec, shape, constants)) <= MOST_CHUNKS:
            setup = Setup(view, constants, 3 * chunks * SECONDS_A_CHUNK)
            backward = partial(_gradient, program, cast(Pair, pair), shape, setup)
            yield Check(f"gradient, {name}", shape, pair.suffix, backward, 3 * _work(chunks, constants))
    for name, function in _usages(program).items():
        yield Check(name, Shape(2, 3, 5), pair.suffix, partial(_usage, program, pair, function), 10 * TYPICAL_CHUNK)


def checks(program: TritonProgram) -> Iterator[Check]:
    for pair in program.spec.dtypes:
        every = list(_all_checks(program, pair))
        cheapest_first = sorted(range(len(every)), key=lambda index: every[index].cost)
        totals = accumulate(every[index].cost for index in cheapest_first)
        taken = [index for index, total in zip(cheapest_first, totals, strict=True) if total <= MOST_WORK]
        yield from (every[index] for index in sorted(taken))


def compiled(program: TritonProgram) -> Iterator[tuple[str, Shape, Compiled]]:
    """Each launch of the typical shapes, compiled for sm_90. The interpreter takes code that the compiler refuses."""
    spec, cases = program.spec, cases_of(program.spec)
    has_backward = bool(cases.gradient_shapes(spec))
    is_auto = isinstance(spec, SoftmaxSpec) and spec.algorithm == "auto"
    for pair in spec.dtypes:
        typical: list[Shape | View] = [*cases.typical_shapes(spec)]
        first = pair == spec.dtypes[0]
        for view in [*typical, *[PEELED, IN_STRIPS] * (first and is_auto)]:
            yield from _labelled(pair, view, program.compile(pair, view))
        for view in [*typical, *[PEELED] * first] * has_backward:
            yield from _labelled(pair, view, program.compile_backward(cast(Pair, pair), view))


def _labelled(pair: AnyPair, view: Shape | View, kernels: list[Compiled]) -> list[tuple[str, Shape, Compiled]]:
    return [(pair.suffix, view.shape if isinstance(view, View) else view, kernel) for kernel in kernels]
