"""The checks of a Triton module. An NPU package takes those that need no Triton."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, product
from typing import Any

import numpy as np

from codegen.arguments.shapes import UserShape
from codegen.arrays import Array, Arrays, Shape, numpy_type
from codegen.chips import GPU_TILE_ELEMENTS
from codegen.errors import KernelFault, Refused
from codegen.execute.pytorch.package import PackageProgram
from codegen.execute.pytorch.program import PLAIN, ModuleProgram, Setup
from codegen.execute.pytorch.views import View
from codegen.execute.triton import Compiled, TritonProgram
from codegen.generation import generate_target
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, Case, Steps, calls_of, cases_of, gradient_of, reference_of
from codegen.ops.table import kernel_pairs
from codegen.spec import SoftmaxSpec, Spec
from codegen.targets.triton import chunk_length
from codegen.verify import invariance
from codegen.verify.checks import EMPTY_SHAPES, FULL_LOAD_FITS, Check, given_shape, held
from codegen.verify.views import (
    FAR,
    FOR_EVERY_PAIR,
    HIDDEN_CHUNKS,
    LONG_VIEWS,
    LONGER_VIEWS,
    MANY_QUERIES,
    SMALL_GPU,
    THROUGH_SHARED_MEMORY,
    VIEWS,
)

# The interpreter takes milliseconds for each chunk of each tile, almost whatever its size.
MOST_CHUNKS = 600  # in one case
MOST_WORK = 16_000_000  # of all checks of a pair; past it, the dearest are left out
SECONDS_A_CHUNK = 0.1  # after this long, a kernel counts as never ending
TYPICAL_CHUNK = 4096  # elements
SHORT_CHUNK = 67  # for the hard cases with SMALL_GPU, whose lengths are made from it
SMALL_GRADIENT = 64  # elements; a named case up to this size also runs backward
SMALL_PACKAGE_CASE = 2**14  # elements
INVARIANT_LENGTHS = ((2, 1), (197, 1), (1024, 1), (5, 3), (150, 16))  # R, A0
SMALL_INVARIANT_LENGTHS = ((203, 1), (520, 1), (300, 3))
# Tensors that take branches of auto's kernels which the typical shapes do not.
PEELED, IN_STRIPS = View.ordered((4096, 50257)), View.ordered((8, 150, 16384), 1, (0, 2, 1))
MANY_LOSSES = Shape(2**17, 1024, 1)  # their mean takes two launches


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


def _forward(program: ModuleProgram, pair: AnyPair, case: Case, setup: Setup) -> float | None:
    spec, inputs, first = program.spec, case.inputs(), program.op.inputs[0].name
    inputs[first] = _as_held(setup.view, inputs[first])
    try:
        got = program.execute(pair, case.shape, inputs, setup)
    except Refused as refusal:
        if _too_long(spec, case.shape, setup.constants):
            return None
        raise KernelFault(f"[refused] {refusal}") from None
    sizes = calls_of(spec).sizes(spec, pair, case.shape)
    for operand in program.op.results:
        array = got[operand.name]
        if operand.typed_by and (array.shape, array.dtype) != (sizes[operand.name], numpy_type(operand.dtype(pair))):
            raise KernelFault(f"[wrong-shape] {operand.name} is {list(array.shape)} {array.dtype}")
    reference = reference_of(spec)
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs))) if case.shape.size else 0


def _gradient(program: ModuleProgram, pair: AnyPair, case: Case, setup: Setup) -> float:
    spec, gradient, first = program.spec, gradient_of(program.spec), op_of(program.spec, backward=True).inputs[0].name
    inputs = case.inputs()
    inputs |= gradient.incoming(spec, pair, inputs)
    inputs[first] = _as_held(setup.view, inputs[first])
    results = program.gradient(pair, inputs, setup)
    dx = {"dx": results.pop("dx")}
    want = gradient.expected(spec, pair, inputs | gradient.saved(spec, pair, inputs, results))
    return held(gradient.compare(spec, pair, dx, want))


def _invariance(program: ModuleProgram, pair: AnyPair, shape: Shape, constants: Mapping[str, int]) -> float:
    """The second setting starts off a 16-byte boundary."""
    spec = program.spec

    def run(batch: Shape, inputs: Arrays, setting: int) -> Arrays:
        view = View.ordered((batch.a1, 1, 1, batch.r), -1) if "queries" in inputs else View.ordered(batch)
        setup = Setup(view._replace(offset=setting % 2), constants)
        return program.gradient(pair, inputs, setup) if spec.autograd else program.execute(pair, batch, inputs, setup)

    return invariance.check(spec, pair, shape, spec.autograd, run, most_elements=2**11 if constants else 2**15)


def _usage(program: ModuleProgram, pair: AnyPair, function: str) -> float:
    module, _, name = function.partition(".")
    program.inside(f"codegen.verify.{module}", name, program.spec, pair)
    return 0


def _takes(spec: Spec, view: View) -> bool:
    if spec.hides_elements:
        return bool(view.sizes) and view.dim in (-1, len(view.sizes) - 1)
    return bool(view.sizes) or not spec.is_fused


def _varied(spec: Spec, pair: AnyPair, name: str, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Case]:
    return (Case(name, shape, inputs.copy) for inputs in cases_of(spec).varied(spec, pair, shape, sizes))


def _cases(spec: Spec, pair: AnyPair) -> Iterator[tuple[Case, View | None, dict[str, int]]]:
    """Each case, with the view that it is passed as and the module's constants for it."""
    cases, op = cases_of(spec), op_of(spec)
    steps = cases.steps(spec)
    steps = steps._replace(chunk=1 << steps.chunk.bit_length() - 1)  # Triton's tiles are powers of two
    for case in (*cases.sized(spec, pair, steps), *cases.hard(spec, pair, steps)):
        yield case, None, {}
    if not op.reduction:  # only such a function takes any view, along any dim
        return
    for index, shape in enumerate(EMPTY_SHAPES, 1):
        if shape.a0 == 1 or not spec.hides_elements:
            yield Case(f"empty, {index}", shape, partial(cases.sample, spec, pair, shape)), None, {}
    # Addressing hardly depends on the types, so only the pair with the finest result takes every view.
    finest = max(spec.dtypes, key=lambda other: op.outputs[0].dtype(other).size)
    for name, view in VIEWS.items():
        if (pair == finest or name in FOR_EVERY_PAIR) and _takes(spec, view):
            yield next(_varied(spec, pair, f"view: {name}", view.shape, view.sizes)), view, {}
    for name, view in (LONG_VIEWS | LONGER_VIEWS).items():
        if (pair == finest or name in FOR_EVERY_PAIR) and _takes(spec, view):
            for case in _varied(spec, pair, f"small tiles: {name}", view.shape, view.sizes):
                yield case, view, SMALL_GPU
    for name, constants in HIDDEN_CHUNKS.items() if spec.causal and pair == finest else ():
        sizes = MANY_QUERIES.sizes
        yield next(_varied(spec, pair, f"small tiles: {name}", MANY_QUERIES.shape, sizes)), MANY_QUERIES, constants
    for case in cases.hard(spec, pair, Steps(SHORT_CHUNK, steps.tile)):
        if SHORT_CHUNK < case.shape.r <= SMALL_GPU["LARGEST_TILE"]:
            yield Case(f"small tiles: {case.name}", case.shape, case.inputs), None, SMALL_GPU


def _is_interpreted(program: ModuleProgram) -> bool:
    return isinstance(program, TritonProgram) and "interpreter" in program.where()


def _usages(program: ModuleProgram) -> dict[str, str]:
    """Functions of the modules beside this one, by the name of their check."""
    spec, reduces, is_triton = program.spec, isinstance(program.spec, SoftmaxSpec), isinstance(program, TritonProgram)
    usages = [
        ("errors", "usage.errors" if reduces else "usage.adjust_errors", True),
        ("transforms and modes", "usage.transforms", reduces),
        ("enable()", "usage.enabling", reduces and not spec.is_fused),
        ("op names", "usage.importing", True),
        ("autocast", "usage.autocast", reduces and not spec.is_fused),
        ("a tensor on the CPU", "triton_usage.on_the_cpu", is_triton),
        ("offsets past 2^31", "triton_usage.far_ends", _is_interpreted(program) and reduces),
        ("batch invariance of the launches", "triton_usage.invariant_launches", is_triton and spec.batch_invariant),
        ("devices, streams and formats", "package_usage.launching", not is_triton),
        ("another chip, and a failed launch", "package_usage.failing", not is_triton),
        ("views", "forms.adjusted_views", not reduces),
        ("forms of scale", "forms.scales", spec.scale),
        ("forms of options", "forms.options", bool(program.op.all_options)),
        ("forms of mask", "forms.masks", spec.hides_elements),
        ("forms of index", "forms.indices", program.op.takes("index")),
        ("forms of gradient", "forms.gradients", spec.autograd),
        ("saved tensors", "forms.saved_tensors", spec.autograd),
        ("a result with no gradient", "forms.missing_gradients", spec.is_fused and spec.autograd),
        ("keepdim", "forms.kept_dims", spec.op == "logsumexp"),
        ("mean and sum", "forms.reductions", spec.op == "cross_entropy"),
        ("a long sum", "forms.long_sums", spec.op == "cross_entropy"),
        ("class weights", "forms.weights", spec.op == "cross_entropy"),
        ("several indices", "forms.several_indices", spec.op == "log_prob"),
        ("long rows under vmap", "forms.batches", spec.op == "cross_entropy"),
        ("shards of a group", "forms.shards", spec.op == "log_prob"),
    ]
    return {name: function for name, function, applies in usages if applies}


def _case_checks(
    program: ModuleProgram, pair: AnyPair, case: Case, setup: Setup, forward: bool = True, backward: bool = False
) -> Iterator[Check]:
    spec, constants = program.spec, setup.constants
    chunks = _chunks(spec, case.shape, constants)
    if forward:
        run = partial(_forward, program, pair, case, replace(setup, seconds=chunks * SECONDS_A_CHUNK))
        yield Check(case.name, case.shape, pair.suffix, run, _work(chunks, constants))
    if backward and case.shape.size and not _too_long(spec, case.shape, constants):
        gradient = partial(_gradient, program, pair, case, replace(setup, seconds=3 * chunks * SECONDS_A_CHUNK))
        yield Check(f"gradient, {case.name}", case.shape, pair.suffix, gradient, 3 * _work(chunks, constants))


def value_checks(program: ModuleProgram, pair: AnyPair, most_chunks: float = math.inf) -> Iterator[Check]:
    """These serve any PyTorch module of the spec. Only the interpreter needs a limit on their size."""
    spec = program.spec
    for case, view, constants in _cases(spec, pair):
        # Such a view spans gigabytes. Only on the CPU do its gaps take no memory.
        if view and view.extent > FAR and not _is_interpreted(program):
            continue
        if _chunks(spec, case.shape, constants) <= most_chunks:
            backward = spec.autograd and (view is not None or case.shape.size <= SMALL_GRADIENT)
            yield from _case_checks(program, pair, case, Setup(view, constants), backward=backward)
    for name, shape in cases_of(spec).gradient_shapes(spec).items():
        if _chunks(spec, shape, {}) <= most_chunks:
            case = next(_varied(spec, pair, name, shape))
            yield from _case_checks(program, pair, case, PLAIN, forward=False, backward=True)
    for lengths, constants in ((INVARIANT_LENGTHS, {}), (SMALL_INVARIANT_LENGTHS, SMALL_GPU)):
        for shape in invariance.shapes(spec, lengths):
            run = partial(_invariance, program, pair, shape, constants)
            yield Check("batch invariance", shape, pair.suffix, run, 10 * TYPICAL_CHUNK)


def usage_checks(program: ModuleProgram, pair: AnyPair) -> Iterator[Check]:
    for name, function in _usages(program).items():
        yield Check(name, Shape(2, 3, 5), pair.suffix, partial(_usage, program, pair, function), 10 * TYPICAL_CHUNK)
    yield from linear_checks(program, pair)


def linear_checks(program: ModuleProgram, pair: AnyPair) -> Iterator[Check]:
    """Each is a function of linear.py."""
    spec = program.spec
    names = ["options", "edges", "errors", *["ranges"] * spec.autograd, *["shards"] * (spec.op == "log_prob")]
    for name in names if spec.linear else ():
        run = partial(_usage, program, pair, f"linear.{name}")
        yield Check(f"linear_{spec.op}: {name}", Shape(6, 11, 1), pair.suffix, run, 10 * TYPICAL_CHUNK)


def package_checks(program: PackageProgram) -> Iterator[Check]:
    """The kernels have checks of their own, so small cases are enough."""
    spec = program.spec
    for pair in kernel_pairs(spec):
        own = list(usage_checks(program, pair))
        for case, view, constants in _cases(spec, pair):
            size = view.extent if view else case.shape.size
            if not constants and size <= SMALL_PACKAGE_CASE and case.shape.r <= FULL_LOAD_FITS:
                for check in _case_checks(program, pair, case, Setup(view), backward=spec.autograd):
                    kind = "views" if view else "cases"
                    own.append(replace(check, name=f"gradients of the {kind}" if check.name != case.name else kind))
        yield from (replace(check, name=f"package, {check.name}") for check in own)


def _check_has_constants(program: TritonProgram) -> None:
    """Without them, the small cases would pass and never reach the loops."""
    (ours,) = generate_target(program.spec, "triton").values()
    for name in SMALL_GPU:
        in_ours, in_theirs = (re.search(rf"^{name}\b", text, re.MULTILINE) for text in (ours, program.text))
        if in_ours and not in_theirs:
            raise KernelFault(
                f"[missing-name] verify lowers {name} to reach the code for large tensors; keep that name"
            )


def checks(program: TritonProgram, shapes: Sequence[UserShape] = ()) -> Iterator[Check]:
    """`shapes` are the user's own, which no limit on work leaves out."""
    spec = program.spec
    _check_has_constants(program)
    for pair in kernel_pairs(spec):
        every = [*value_checks(program, pair, MOST_CHUNKS), *usage_checks(program, pair)]
        cheapest_first = sorted(range(len(every)), key=lambda index: every[index].cost)
        totals = accumulate(every[index].cost for index in cheapest_first)
        taken = [index for index, total in zip(cheapest_first, totals, strict=True) if total <= MOST_WORK]
        yield from (every[index] for index in sorted(taken))
        for given in shapes:
            shape = given.shape if program.op.reduction else given_shape(spec, given)
            for case in _varied(spec, pair, f"--shape {list(given.sizes)}", shape, given.sizes):
                yield from _case_checks(program, pair, case, PLAIN, backward=spec.autograd)


def compiled(program: TritonProgram) -> Iterator[tuple[str, Shape, Compiled]]:
    """Each launch of the typical shapes, compiled for sm_90. The interpreter takes code that the compiler refuses."""
    spec, cases = program.spec, cases_of(program.spec)
    is_auto = isinstance(spec, SoftmaxSpec) and spec.algorithm == "auto"
    typical, others = cases.typical_shapes(spec), [view for view in (PEELED, IN_STRIPS) if _takes(spec, view)]
    first, directions = spec.dtypes[0], (False, True) if spec.autograd else (False,)

    def launches(pair: AnyPair, view: Shape | View, **call: Any) -> list[tuple[str, Shape, Compiled]]:
        shape = view.shape if isinstance(view, View) else view
        return [(pair.suffix, shape, kernel) for kernel in program.compile(pair, view, **call)]

    for pair, backward in product(kernel_pairs(spec), directions):
        further = others[:1] if backward else others * is_auto
        views: list[Shape | View] = [*typical, *further * (pair == first)]
        for view in views:
            yield from launches(pair, view, backward=backward)
    if options := program.op.all_options:  # Triton compiles other kernels for a call that uses them
        for shape, backward in product(typical, directions):
            yield from launches(first, shape, options=options, backward=backward)
    if spec.op == "cross_entropy":
        for backward in directions:
            yield from launches(first, MANY_LOSSES, reduction="mean", backward=backward)
    typed = [operand for operand in program.op.operands if operand.typed_by]
    widest = max(kernel_pairs(spec, backward=True), key=lambda pair: sum(each.dtype(pair).size for each in typed))
    for view, backward in product(THROUGH_SHARED_MEMORY, directions):
        if program.op.reduction and _takes(spec, view):  # the compiler refuses a kernel that needs over 64 KB of it
            program.compile(widest, view, "gfx942", backward=backward)
