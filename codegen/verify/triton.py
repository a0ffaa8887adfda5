"""The checks of a Triton module."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from codegen.arrays import Shape, numpy_type, rounded
from codegen.chips import GPU_TILE_ELEMENTS
from codegen.errors import KernelFault, Refused
from codegen.execute.triton import Compiled, TritonProgram
from codegen.ops.parts import AnyPair, Case, calls_of, cases_of, gradient_reference_of, reference_of
from codegen.spec import Pair
from codegen.verify.checks import EMPTY_SHAPES, Check, held

MOST_INTERPRETED_ELEMENTS = 2**22
MOST_INTERPRETED_CHUNKS = 600  # along R in one case; the interpreter takes milliseconds for each


def _forward(program: TritonProgram, pair: AnyPair, case: Case) -> float | None:
    spec, inputs = program.spec, case.inputs()
    try:
        got = program.execute(pair, case.shape, inputs)
    except Refused as refusal:
        if calls_of(spec).may_refuse(spec) and case.shape.r > GPU_TILE_ELEMENTS:
            return None
        raise KernelFault(f"[refused] {refusal}") from None
    sizes = calls_of(spec).sizes(spec, pair, case.shape)
    for operand in program.op.outputs:
        array = got[operand.name]
        if operand.typed_by and (array.shape, array.dtype) != (sizes[operand.name], numpy_type(operand.dtype(pair))):
            raise KernelFault(f"[wrong-shape] {operand.name} is {list(array.shape)} {array.dtype}")
    reference = reference_of(spec)
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs))) if case.shape.size else 0


def _gradient(program: TritonProgram, pair: Pair, shape: Shape) -> float:
    spec = program.spec
    x, dy = np.random.default_rng(shape).normal(scale=2, size=(2, *shape))
    if spec.adjust:
        x[0, :, 0] = spec.adjust.values(pair.input)[0]
    x, dy = rounded(x, pair.input), rounded(dy, pair.output)
    y, dx = program.execute(pair, shape, {"x": x})["y"], program.gradient(pair, x, dy)
    return held(gradient_reference_of(spec).compare_gradient(spec, pair, x, y, dy, dx))


def _cases(program: TritonProgram, pair: AnyPair) -> Iterator[Case]:
    spec, cases = program.spec, cases_of(program.spec)
    steps = cases.steps(spec)
    steps = steps._replace(chunk=1 << steps.chunk.bit_length() - 1)  # Triton's tiles are powers of two
    for case in (*cases.sized(spec, pair, steps), *cases.hard(spec, pair, steps)):
        if (
            case.shape.r <= MOST_INTERPRETED_CHUNKS * max(steps.chunk, 2)
            and case.shape.size <= MOST_INTERPRETED_ELEMENTS
        ):
            yield case
    if program.op.reduction:  # such a function takes any view, along any dim
        rows = partial(cases.sample, spec, pair, Shape(300, 197, 1))
        yield Case("transposed view", Shape(197, 300, 1), lambda: {n: a.swapaxes(0, 1) for n, a in rows().items()})
        for index, shape in enumerate(EMPTY_SHAPES, 1):
            yield Case(f"empty, {index}", shape, partial(cases.sample, spec, pair, shape))


def checks(program: TritonProgram) -> Iterator[Check]:
    spec = program.spec
    for pair in spec.dtypes:
        for case in _cases(program, pair):
            yield Check(case.name, case.shape, pair.suffix, partial(_forward, program, pair, case))
        for name, shape in cases_of(spec).gradient_shapes(spec).items():
            yield Check(f"gradient, {name}", shape, pair.suffix, partial(_gradient, program, cast(Pair, pair), shape))


def compiled(program: TritonProgram) -> Iterator[tuple[str, Shape, Compiled]]:
    """Each launch of the typical shapes, compiled for sm_90."""
    spec, cases = program.spec, cases_of(program.spec)
    for pair in spec.dtypes:
        for shape in cases.typical_shapes(spec):
            kernels = program.compile(pair, shape)
            if cases.gradient_shapes(spec):
                kernels += program.compile_backward(cast(Pair, pair), shape)
            yield from ((pair.suffix, shape, kernel) for kernel in kernels)
