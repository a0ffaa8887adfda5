"""The checks of an Ascend folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from codegen.arguments.shapes import UserShape
from codegen.arrays import Arrays, Shape
from codegen.errors import KernelFault
from codegen.execute.ascend import AscendProgram, Platform
from codegen.ops.parts import AnyPair, Case, Steps, calls_of
from codegen.spec import SoftmaxSpec
from codegen.spec.model import DEFAULT_CHUNK_R
from codegen.verify import geometry, huge, invariance, launcher, losses
from codegen.verify.checks import EMPTY_SHAPES, FULL_LOAD_FITS, Check, given_shape, held
from codegen.verify.geometry import Trial, trials

SMALL_CASE = 2**16  # elements; a larger named case runs on the whole chip only

# In the units of `Trial.work`, of which the model does two or three million in a second.
MOST_WORK = 5_000_000  # of a named case; only a spec with tiny chunks passes it
GEOMETRY_WORK = 15_000_000  # of all chosen launches together
WORK_A_CANDIDATE = 3000  # a larger budget chooses among more shapes

INVARIANT_LENGTHS = ((2, 1), (63, 1), (197, 1), (4099, 1), (70001, 1), (5, 3), (301, 2), (150, 67), (9001, 5))  # R, A0
INVARIANT_CORES = (None, 1, 7)


def checks(program: AscendProgram, shapes: Sequence[UserShape] = ()) -> Iterator[Check]:
    """`shapes` are the user's own."""
    for pair in program.pairs:
        own = [
            *named_checks(program, pair),
            *geometry_checks(program, pair),
            *invariance_checks(program, pair),
            *(losses.checks(program) if program.spec.op == "cross_entropy" and pair == program.pairs[0] else ()),
        ]
        for check in (*own, *(_own_shape(program, pair, given) for given in shapes)):
            yield replace(check, name=f"gradient, {check.name}") if program.backward else check


def _own_shape(program: AscendProgram, pair: AnyPair, given: UserShape) -> Check:
    shape = given_shape(program.spec, given)
    (trial,) = runs = trials(program, pair, [(shape, Platform.of(program.chip))])
    _check_answers(program, runs)
    inputs = partial(program.cases.varied, program.spec, pair, shape, given.sizes)
    return Check(
        f"--shape {list(given.sizes)}", shape, pair.suffix, partial(_run, program, pair, runs, inputs), trial.work
    )


def invariance_checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    def run(shape: Shape, inputs: Arrays, setting: int) -> Arrays:
        cores = INVARIANT_CORES[setting] or program.chip.cores
        return program.execute(pair, shape, inputs, Platform(program.chip.ub_size, cores))

    for shape in invariance.shapes(program.spec, INVARIANT_LENGTHS):
        check = partial(invariance.check, program.spec, pair, shape, program.backward, run, most_elements=2**18)
        yield Check("batch invariance", shape, pair.suffix, check, 2 * shape.size + 2**18)


def named_checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    """The op's own cases: on the whole chip and, if they are small, also on a few cores with little UB."""
    spec, cases, steps = program.spec, program.cases, _steps(program, pair)
    chip = Platform.of(program.chip)
    platforms = [chip, *(Platform(chip.ub_size // share, 7, other_reading=True) for share in (16, 8, 4, 2, 1))]
    for case in (*cases.sized(spec, pair, steps), *cases.hard(spec, pair, steps)):
        whole, *small = trials(program, pair, [(case.shape, platform) for platform in platforms])
        _check_answers(program, [whole, *small])
        runs = [whole, *[trial for trial in small if trial.launch.cores][: case.shape.size <= SMALL_CASE]]
        if whole.work <= MOST_WORK:
            run = partial(_run, program, pair, runs, partial(_only, case))
            yield Check(case.name, case.shape, pair.suffix, run, sum(trial.work for trial in runs))


def geometry_checks(program: AscendProgram, pair: AnyPair, budget: int = GEOMETRY_WORK) -> Iterator[Check]:
    """Launches that take each path through the kernel, the tiling and the launcher."""
    asked = geometry.candidates(program, pair, budget // WORK_A_CANDIDATE)
    _check_answers(program, asked)
    taken = [trial for trial in asked if trial.launch.cores]
    for name, chosen in {
        "each kind of tiling, UB full": geometry.tightened(program, pair, geometry.choose(taken, budget)),
        "a short last team": geometry.with_a_short_team(taken),
        "a spare core": geometry.with_a_spare_core(taken),
        "L2 bypassed": geometry.bypassing_l2(taken),
        "long padded tiles": geometry.with_long_padded_tiles(taken),
        "long unpadded rows": geometry.with_long_unpadded_rows(taken),
        "a group in several chunks": geometry.with_a_cut_group(taken),
        "the longest R": geometry.with_the_longest_r(program, pair) if program.may_refuse else [],
    }.items():
        for trial in chosen:
            inputs = partial(program.cases.varied, program.spec, pair, trial.shape)
            yield Check(name, trial.shape, pair.suffix, partial(_run, program, pair, [trial], inputs), trial.work)
    for trial in geometry.with_several_hidden_chunks(program, pair) if program.spec.causal else ():
        inputs = partial(program.cases.varied, program.spec, pair, trial.shape, (trial.shape.a1, trial.shape.r))
        run = partial(_run, program, pair, [trial], inputs)
        yield Check("several hidden chunks", trial.shape, pair.suffix, run, trial.work)
    roomy = [trial for trial in asked if trial.platform.ub_size == program.chip.ub_size][: len(asked) // 8]
    yield Check(
        "more UB than may be used", roomy[0].shape, pair.suffix, partial(_spare_ub, program, pair, roomy), 10**6
    )
    yield from huge.checks(program, pair)
    yield Check("unusable and extreme sizes", EMPTY_SHAPES[0], pair.suffix, partial(_extremes, program, pair), 0)
    yield from launcher.checks(program, pair)


def _only(case: Case) -> list[Arrays]:
    return [case.inputs()]


def _run(
    program: AscendProgram, pair: AnyPair, runs: Sequence[Trial], make_inputs: Callable[[], Iterable[Arrays]]
) -> float | None:
    if not runs[0].launch.cores:
        return None
    spec, reference, ratios = program.spec, program.reference, []
    for inputs in make_inputs():
        want = reference.expected(spec, pair, inputs)
        for trial in runs:
            try:
                got = program.execute(pair, trial.shape, inputs, trial.platform, trial.changes)
                ratios.append(held(reference.compare(spec, pair, got, want)))
            except KernelFault as fault:
                raise KernelFault(f"{fault} (on {trial.platform})") from None
    return max(ratios)


def _check_answers(program: AscendProgram, asked: Iterable[Trial]) -> None:
    for trial in asked:
        cores, whole_ub = trial.launch.cores, trial.platform.ub_size >= program.chip.ub_size
        if not cores and whole_ub and not (program.may_refuse and trial.shape.r > FULL_LOAD_FITS):
            raise KernelFault(f"[tiling] the tiling refuses {trial.shape} on {trial.platform}")
        if cores and not 0 < cores == trial.launch.tiling.get("usedCoreNums", cores) <= trial.platform.cores:
            raise KernelFault(f"[tiling] the tiling returns {cores} cores for {trial.shape} on {trial.platform}")


def _spare_ub(program: AscendProgram, pair: AnyPair, asked: Sequence[Trial]) -> float:
    """A device reports more UB than a kernel may take, since the vendor's own calls use the rest."""
    most = program.chip.ub_size
    given_more = trials(program, pair, [(trial.shape, replace(trial.platform, ub_size=2 * most)) for trial in asked])
    changed = [new for new, old in zip(given_more, asked, strict=True) if new.launch != old.launch]
    for trial in sorted(changed, key=lambda trial: trial.work)[:3]:
        counts = program.launch(pair, trial.shape, trial.platform).counts
        if counts and counts.ub_bytes > most:
            raise KernelFault(f"[ub-exhausted] {trial.shape} takes {counts.ub_bytes} bytes of UB; the most is {most}")
    return 0


def _extremes(program: AscendProgram, pair: AnyPair) -> float:
    """The tiling must refuse what cannot run, and must answer whatever it is asked."""
    nearest, code = partial(calls_of(program.spec).nearest_shape, program.spec), program.dtype_code(pair)
    chip, good = Platform.of(program.chip), nearest(Shape(5, 300, 40))
    has_a0 = program.backward and not program.op.takes("queries")
    shapes = [*EMPTY_SHAPES, Shape(-1, 16, 1), Shape(2, -16, 1), Shape(2, 16, -1), Shape(2**31, 2**31, 1)]
    shapes += [Shape(2**21, 2**21, 2**21), *[Shape(2, 16, 3)] * (good.a0 == 1 and not has_a0)]
    unusable = [(shape, code, chip) for shape in shapes]
    unusable += [(good, code, replace(chip, cores=count)) for count in (0, -1)]
    unusable += [(good, code, replace(chip, ub_size=size)) for size in (32, 0, -1)]
    unusable += [(good, other, chip) for other in (-1, 3) if isinstance(program.spec, SoftmaxSpec)]
    for (shape, other, platform), launch in zip(unusable, program.tile(unusable), strict=True):
        if launch.cores or launch.tiling.get("usedCoreNums"):
            raise KernelFault(f"[tiling] the tiling takes {shape} with dtypeCode {other} on {platform}")
    most = 2**59 - 1
    too_wide_once_padded = Shape(2, 3, program.chip.max_width - 1)
    shapes = [Shape(most, 1, 1), Shape(1, most, 1), Shape(1, 1, most), too_wide_once_padded]
    extreme = [(nearest(shape), chip) for shape in shapes]
    _check_answers(program, [trial for trial in trials(program, pair, extreme) if trial.launch.cores])
    _check_answers(program, trials(program, pair, [(good, replace(chip, cores=2**63 - 1))]))
    return 0


def _steps(program: AscendProgram, pair: AnyPair) -> Steps:
    """The chunk and the tile that the kernel's own tiling gives a large tensor."""
    spec, calls = program.spec, calls_of(program.spec)
    shape = calls.nearest_shape(spec, Shape(64, DEFAULT_CHUNK_R if program.may_refuse else 2**18, 2**14))
    tiling = trials(program, pair, [(shape, Platform.of(program.chip))])[0].launch.tiling
    chunk, tile = tiling.get("rChunkFactor", 0), tiling.get("tileA0Len", 0)
    return Steps(chunk if 0 < chunk <= 2**16 else DEFAULT_CHUNK_R, min(max(tile, 2), 512))
