"""The checks of an Ascend folder."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from codegen.arrays import Shape
from codegen.errors import KernelFault
from codegen.execute.ascend import AscendProgram, Platform
from codegen.ops.parts import AnyPair, Case, Steps, calls_of, cases_of, reference_of
from codegen.spec.model import DEFAULT_CHUNK_R
from codegen.verify.checks import EMPTY_SHAPES, Check, held

FULL_LOAD_FITS = 1024  # up to this R, every chip's UB holds a tile, so a refusal is a fault
LARGE_CASE = 2**18 - 1  # elements; a larger case runs on the whole chip only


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


def _case(program: AscendProgram, pair: AnyPair, case: Case) -> float | None:
    spec, reference = program.spec, reference_of(program.spec)
    platforms = _platforms(program, case.shape, program.dtype_code(pair))
    if not platforms and calls_of(spec).may_refuse(spec) and case.shape.r > FULL_LOAD_FITS:
        return None
    if len(platforms) < 3:
        raise KernelFault("[tiling] the tiling refuses a shape that it should take")
    inputs = case.inputs()
    want, ratios = reference.expected(spec, pair, inputs), []
    for platform in platforms[:1] if case.shape.size > LARGE_CASE else platforms:
        try:
            ratios.append(
                held(reference.compare(spec, pair, program.execute(pair, case.shape, inputs, platform), want))
            )
        except KernelFault as fault:
            raise KernelFault(f"{fault}{_on(platform)}") from None
    return max(ratios)


def _far_end(program: AscendProgram, pair: AnyPair, shape: Shape) -> float:
    """Runs only the last of very many cores, on zeros that take no memory."""
    platform = replace(Platform.of(program.chip), cores=4000)
    last = program.tile([(shape, program.dtype_code(pair), platform)])[0].cores - 1
    counts = program.launch(pair, shape, replace(platform, only_core=last)).counts
    if counts is None or counts.written_end != shape.size * program.op.outputs[0].dtype(pair).size:
        raise KernelFault("[offsets] the last core does not write the end of y")
    return 0


def _empty(program: AscendProgram, code: int) -> float:
    if any(launch.cores for launch in program.tile([(s, code, Platform.of(program.chip)) for s in EMPTY_SHAPES])):
        raise KernelFault("[tiling] the tiling asks for cores for an empty tensor")
    return 0


def _steps(program: AscendProgram, pair: AnyPair) -> Steps:
    """The chunk and the tile that the kernel's own tiling gives a large tensor."""
    spec, calls = program.spec, calls_of(program.spec)
    shape = calls.nearest_shape(spec, Shape(64, DEFAULT_CHUNK_R if calls.may_refuse(spec) else 2**18, 2**14))
    tiling = program.tile([(shape, program.dtype_code(pair), Platform.of(program.chip))])[0].tiling
    return Steps(tiling.get("rChunkFactor") or DEFAULT_CHUNK_R, min(max(tiling.get("tileA0Len", 0), 2), 512))


def checks(program: AscendProgram) -> Iterator[Check]:
    spec, cases = program.spec, cases_of(program.spec)
    for pair in spec.dtypes:
        steps = _steps(program, pair)
        for case in (*cases.sized(spec, pair, steps), *cases.hard(spec, pair, steps)):
            yield Check(case.name, case.shape, pair.suffix, partial(_case, program, pair, case))
        if program.op.reduction:
            columns = Shape(2**15 + 5, 128, 1024)
            huge = columns if calls_of(spec).nearest_shape(spec, columns) == columns else Shape(2**23 + 5, 512, 1)
            yield Check("offsets past 2^32", huge, pair.suffix, partial(_far_end, program, pair, huge))
        yield Check("empty tensors", EMPTY_SHAPES[0], pair.suffix, partial(_empty, program, program.dtype_code(pair)))
