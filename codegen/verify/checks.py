"""What is done with each case on each kind of target. A check returns its worst error, or raises `KernelFault`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from codegen.chips import GPU_TILE_ELEMENTS
from codegen.errors import InputError, KernelFault
from codegen.execute.arrays import Array, Shape, numpy_type, rounded
from codegen.execute.ascend import AscendProgram, Platform
from codegen.execute.triton import TritonProgram
from codegen.spec import AdjustPair, AdjustSpec, Pair, SoftmaxSpec
from codegen.spec.model import DEFAULT_CHUNK_R
from codegen.targets.triton import chunk_length
from codegen.verify.cases import AdjustCase, adjust_cases, softmax_cases
from codegen.verify.reference import Comparison, compare, compare_exactly, compare_gradient, expected

EMPTY_SHAPES = (Shape(10, 0, 1), Shape(0, 5, 1), Shape(2, 0, 3), Shape(2, 3, 0))
FULL_LOAD_FITS = 1024  # up to this R, every chip's UB holds a tile, so a refusal is a fault
LARGE_CASE = 2**18 - 1  # elements; a larger case runs on the whole chip only
MOST_INTERPRETED_ELEMENTS = 2**22
MOST_INTERPRETED_CHUNKS = 600  # along R in one Triton case; the interpreter takes milliseconds for each


@dataclass(frozen=True)
class Check:
    name: str
    shape: Shape
    pair: str
    run: Callable[[], float | None]  # the worst error over its bound, or None where the kernel may refuse and does


def _held(comparison: Comparison, where: str = "") -> float:
    if not comparison.passed:
        raise KernelFault(f"[wrong-value] {comparison}{where}")
    return comparison.ratio


def _on(platform: Platform) -> str:
    reading = ", under the documents' other reading" * platform.other_reading
    return f" (on {platform.cores} core{'s' * (platform.cores > 1)} with {platform.ub_size} bytes of UB{reading})"


def _platforms(program: AscendProgram, shape: Shape, code: int) -> list[Platform]:
    """Of the whole chip, one core, and a few cores with the least UB that will do, those that take the shape."""
    chip = Platform.of(program.chip)
    small = [Platform(chip.ub_size // share, 7, other_reading=True) for share in (16, 8, 4, 2, 1)]
    tried = [chip, replace(chip, cores=1), *small]
    launches = program.tile([(shape, code, platform) for platform in tried])
    return [platform for platform, launch in zip(tried, launches, strict=True) if launch.cores][:3]


def _ascend_softmax(program: AscendProgram, spec: SoftmaxSpec, pair: Pair, x: Array) -> float | None:
    shape = Shape(*x.shape)
    platforms = _platforms(program, shape, pair.input.code)
    if not platforms and spec.algorithm == "full_load" and shape.r > FULL_LOAD_FITS:
        return None
    if len(platforms) < 3:
        raise KernelFault("[tiling] the tiling refuses a shape that it should take")
    want, ratios = expected(spec, pair, x), []
    for platform in platforms[:1] if shape.size > LARGE_CASE else platforms:
        try:
            y, _ = program.softmax(pair, x, platform)
        except KernelFault as fault:
            raise KernelFault(f"{fault}{_on(platform)}") from None
        assert y is not None
        ratios.append(_held(compare(spec, pair.output, y, want), _on(platform)))
    return max(ratios)


def _ascend_far_end(program: AscendProgram, pair: Pair, shape: Shape) -> float:
    """Runs only the last of very many cores, on zeros that take no memory."""
    platform = replace(Platform.of(program.chip), cores=4000)
    last = program.tile([(shape, pair.input.code, platform)])[0].cores - 1
    counts = program.count(pair, shape, replace(platform, only_core=last)).counts
    if counts is None or counts.written_end != shape.size * pair.output.size:
        raise KernelFault("[offsets] the last core does not write the end of y")
    return 0


def _ascend_empty(program: AscendProgram, code: int) -> float:
    if any(launch.cores for launch in program.tile([(s, code, Platform.of(program.chip)) for s in EMPTY_SHAPES])):
        raise KernelFault("[tiling] the tiling asks for cores for an empty tensor")
    return 0


def _ascend_steps(program: AscendProgram, spec: SoftmaxSpec, pair: Pair) -> tuple[int, int]:
    """The chunk and the tile that the kernel's own tiling gives a large tensor."""
    r = DEFAULT_CHUNK_R if spec.algorithm == "full_load" else 2**18
    shape = Shape(64, r, 1 if spec.rows_only else 2**14)
    tiling = program.tile([(shape, pair.input.code, Platform.of(program.chip))])[0].tiling
    return tiling.get("rChunkFactor") or DEFAULT_CHUNK_R, min(max(tiling.get("tileA0Len", 0), 2), 512)


def _adjusted(case: AdjustCase, got: Array, matched: bool, where: str = "") -> float:
    if matched != case.matched:
        raise KernelFault(f"[wrong-value] reported {matched} for whether any row matched, wanted {case.matched}{where}")
    return _held(compare_exactly(got, case.want), where)


def _adjust_checks(spec: AdjustSpec, run: Callable[[AdjustPair, AdjustCase], float]) -> Iterator[Check]:
    for pair in spec.dtypes:
        for case in adjust_cases(spec, pair):
            yield Check(case.name, case.shape, pair.suffix, partial(run, pair, case))


def _ascend_adjust(program: AscendProgram, pair: AdjustPair, case: AdjustCase) -> float:
    chip = Platform.of(program.chip)
    platforms = [chip, replace(chip, cores=1), Platform(4096, 7, other_reading=True)]
    return max(_adjusted(case, *program.adjust(pair, case.res, case.maxima, case.shape, p), _on(p)) for p in platforms)


def ascend_checks(program: AscendProgram) -> Iterator[Check]:
    spec = program.spec
    if isinstance(spec, AdjustSpec):
        yield from _adjust_checks(spec, partial(_ascend_adjust, program))
        return
    for pair in spec.dtypes:
        for case in softmax_cases(spec, pair, *_ascend_steps(program, spec, pair)):
            yield Check(
                case.name, Shape(*case.x.shape), pair.suffix, partial(_ascend_softmax, program, spec, pair, case.x)
            )
        huge = Shape(2**23 + 5, 512, 1) if spec.rows_only else Shape(2**15 + 5, 128, 1024)
        yield Check("offsets past 2^32", huge, pair.suffix, partial(_ascend_far_end, program, pair, huge))
        yield Check("empty tensors", EMPTY_SHAPES[0], pair.suffix, partial(_ascend_empty, program, pair.input.code))


def _triton_softmax(program: TritonProgram, spec: SoftmaxSpec, pair: Pair, x: Array) -> float | None:
    try:
        y = program.softmax(pair, x)
    except InputError as refusal:
        if spec.algorithm == "full_load" and x.shape[1] > GPU_TILE_ELEMENTS:
            return None
        raise KernelFault(f"[refused] {refusal}") from None
    if y.shape != x.shape:
        raise KernelFault(f"[wrong-shape] the result is {list(y.shape)}")
    return _held(compare(spec, pair.output, y, expected(spec, pair, x))) if x.size else 0


def _triton_gradient(program: TritonProgram, spec: SoftmaxSpec, pair: Pair, shape: Shape) -> float:
    x, dy = np.random.default_rng(shape).normal(scale=2, size=(2, *shape))
    if spec.adjust:
        x[0, :, 0] = spec.adjust.values(pair.input)[0]
    x, dy = rounded(x, pair.input), rounded(dy, pair.output)
    return _held(compare_gradient(spec, pair, x, program.softmax(pair, x), dy, program.gradient(pair, x, dy)))


def _triton_adjust(program: TritonProgram, pair: AdjustPair, case: AdjustCase) -> float:
    return _adjusted(case, *program.adjust(pair, case.res, case.maxima))


def triton_checks(program: TritonProgram) -> Iterator[Check]:
    spec = program.spec
    if isinstance(spec, AdjustSpec):
        yield from _adjust_checks(spec, partial(_triton_adjust, program))
        return
    chunk = chunk_length(spec) or (8192 if spec.rows_only else DEFAULT_CHUNK_R)
    longest = MOST_INTERPRETED_CHUNKS * max(chunk, 2) if spec.chunk_r else math.inf
    tile = max(min(spec.chunk.a0 or 64, 64), 2)
    for pair in spec.dtypes:
        cases = softmax_cases(spec, pair, chunk, tile)
        inputs = {c.name: c.x for c in cases if c.x.shape[1] <= longest and c.x.size <= MOST_INTERPRETED_ELEMENTS}
        inputs["transposed view"] = inputs["rows above a vector"].transpose(1, 0, 2)
        inputs |= {
            f"empty, {index}": np.empty(shape, numpy_type(pair.input)) for index, shape in enumerate(EMPTY_SHAPES, 1)
        }
        for name, x in inputs.items():
            yield Check(name, Shape(*x.shape), pair.suffix, partial(_triton_softmax, program, spec, pair, x))
        if spec.autograd:
            for name, shape in {
                "rows": Shape(9, 50, 1),
                "columns": Shape(2, 37, 70),
                "split": Shape(2, 4100, 9),
            }.items():
                yield Check(
                    f"gradient, {name}", shape, pair.suffix, partial(_triton_gradient, program, spec, pair, shape)
                )
