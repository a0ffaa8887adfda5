"""The checks of an Ascend folder's operator project."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from codegen.arrays import Shape
from codegen.errors import KernelFault
from codegen.execute.ascend import AscendProgram, Platform
from codegen.execute.ascend.operator import GE_CODES, OperatorCall, Sizes, build_operators, call_operator, run_example
from codegen.ops.parts import AnyPair
from codegen.spec import SoftmaxSpec
from codegen.targets.ascend.aclnn import Operator, example_pair
from codegen.verify.checks import Check, held
from codegen.verify.geometry import trials

SIZES = (3, 5, 4, 7)
# The sizes of x, and `dim`. With None, the call leaves it at its default.
RANKS: list[tuple[Sizes, int | None]] = [
    *((SIZES, dim) for dim in (None, 0, 1, 3, -2, -4)),
    *(((), 0), ((), -1), ((37,), 0), ((9, 130, 1), 1), ((2, 1, 2, 3, 1, 2, 2, 3), 5)),
    *(((0, 5), 1), ((2, 0, 3), 1), ((2, 3, 0), 1), ((0,), 0)),
]


def checks(programs: Sequence[AscendProgram], files: Mapping[str, str]) -> Iterator[Check]:
    """`programs` are the forward, and the backward if there is one."""
    spec = programs[0].spec
    assert isinstance(spec, SoftmaxSpec)
    built, shape = build_operators(spec, programs[0].chip, files), Shape.around(SIZES, 1)
    for program in programs:
        operator, title = Operator(spec, program.kernel), "gradient, operator" if program.backward else "operator"
        for pair in program.pairs:
            good = OperatorCall(pair, SIZES, Platform.of(program.chip))
            for name, check, work in [
                ("bad calls", _bad_calls, 0),
                ("inferred outputs", _inference, 0),
                ("ranks and dims", _ranks_and_dims, 10_000),
                ("each kernel", _each_kernel, 200_000),
            ]:
                yield Check(
                    f"{title}, {name}", shape, pair.suffix, partial(check, program, built, operator, good), work
                )
    yield Check("operator, example", Shape(4, 16, 1), example_pair(spec).suffix, partial(_example, built), 10_000)


def _example(built: Path) -> float:
    run_example(built)
    return 0


def _ranks_and_dims(program: AscendProgram, built: Path, operator: Operator, good: OperatorCall) -> float:
    calls = [replace(good, sizes=sizes, attributes={} if dim is None else {"dim": dim}) for sizes, dim in RANKS]
    # The stride along a size of 1 says nothing.
    calls += [replace(good, sizes=(6, 1, 9), strides={program.op.results[0].name: (9, 100, 1)})]
    if operator.has_dst_type:
        calls += [replace(good, attributes={"dst_type": _result_code(program, good.pair)})]
    takes_only_rows = operator.spec.rows_only and not program.backward
    columns = [call for call in calls if takes_only_rows and call.shape.size and call.shape.a0 > 1]
    _are_refused(program, built, columns)
    return _are_right(program, built, [call for call in calls if call not in columns])


def _each_kernel(program: AscendProgram, built: Path, operator: Operator, good: OperatorCall) -> float:
    """The shortest row of each kind: for each kernel class, with a workspace, and with little UB on one core."""
    platforms = good.platform, Platform(good.platform.ub_size // 16, 1)
    asked = [(Shape(1, 2**bits + 3, 1), platform) for bits in range(10, 21) for platform in platforms]
    kinds: dict[object, OperatorCall] = {}
    for trial in trials(program, good.pair, asked):
        if trial.launch.cores:
            tiling = trial.launch.tiling
            kind = trial.platform, tiling.get("fullLoad"), bool(tiling.get("workspaceBytes")), trial.shape.r > 2**13
            kinds.setdefault(kind, replace(good, sizes=(trial.shape.r,), platform=trial.platform))
    return _are_right(program, built, [*kinds.values(), replace(good, sizes=(150, 300))])


def _bad_calls(program: AscendProgram, built: Path, operator: Operator, good: OperatorCall) -> float:
    op, result = program.op, program.op.results[0].name
    calls = [replace(good, attributes={"dim": dim}) for dim in (4, -5, 2**63 - 1, -(2**63))]
    calls += [replace(good, sizes=sizes, attributes={"dim": dim}) for sizes in ((), (0,)) for dim in (1, -2)]
    calls += [replace(good, sizes=sizes) for sizes in ((2**31, 2**31), (2**40, 2**40), (2**32, 2**32, 5))]
    calls += [replace(good, sizes=(2, 2**24))] * program.may_refuse
    calls += [replace(good, platform=Platform(0, 0))]
    calls += [replace(good, attributes={each.name: value}) for each in op.scalars for value in each.bad_values]
    calls += [replace(good, attributes={"dst_type": GE_CODES["int32"]})] * operator.has_dst_type
    taken = [{tensor.name: tensor.dtype(pair).value for tensor in op.operands} for pair in program.pairs]
    for tensor in op.operands:
        sizes, types = good.sizes_of(tensor), taken[program.pairs.index(good.pair)]
        calls += [replace(good, other_sizes={tensor.name: each}) for each in (sizes[::-1], (math.prod(sizes),))]
        changes = [{tensor.name: dtype} for dtype in GE_CODES]
        calls += [replace(good, other_types=change) for change in changes if types | change not in taken]
    calls += [replace(good, strides={tensor.name: (1, 3, 15, 60)}) for tensor in op.outputs]
    calls += [replace(good, strides={result: (280, 56, 14, 2)})]
    _are_refused(program, built, calls)
    return 0


def _inference(program: AscendProgram, built: Path, operator: Operator, good: OperatorCall) -> float:
    """In a graph, -1 is a size that is not known yet, and [-2] is a shape of unknown rank."""
    op, good = program.op, replace(good, infers=True)
    chosen = {"dst_type": _result_code(program, good.pair)} if operator.has_dst_type else {}
    shapes = [*RANKS, ((-1, 8, -1), 1), ((4, -1), -1), ((-2,), 3)]
    calls = [
        replace(good, sizes=sizes, attributes=chosen | {"dim": -1 if dim is None else dim}) for sizes, dim in shapes
    ]
    given = op.inputs[0].dtype(good.pair)
    fitting = [pair for pair in program.pairs if op.inputs[0].dtype(pair) is given]
    calls += [replace(good, pair=min(fitting, key=lambda pair: op.results[0].dtype(pair) is not given))]
    for call, answer in zip(calls, call_operator(program, built, calls), strict=True):
        want = [[GE_CODES[tensor.dtype(call.pair)], list(call.sizes_of(tensor))] for tensor in op.outputs]
        if answer.refusal or list(map(list, answer.inferred)) != want:
            raise KernelFault(f"[operator] it infers {answer.refusal or answer.inferred}, not {want} ({call})")
    _are_refused(program, built, [replace(good, other_types={op.inputs[0].name: "int32"})])
    return 0


def _result_code(program: AscendProgram, pair: AnyPair) -> int:
    return GE_CODES[program.op.results[0].dtype(pair)]


def _are_refused(program: AscendProgram, built: Path, calls: Sequence[OperatorCall]) -> None:
    for call, answer in zip(calls, call_operator(program, built, calls), strict=True):
        if not answer.refusal:
            raise KernelFault(f"[operator] the host function takes a call that it must refuse ({call})")


def _are_right(program: AscendProgram, built: Path, calls: Sequence[OperatorCall]) -> float:
    spec, reference, ratios = program.spec, program.reference, [0.0]
    sample = partial(program.cases.sample, spec)
    calls = [replace(call, inputs=sample(call.pair, call.shape)) if call.shape.size else call for call in calls]
    for call, answer in zip(calls, call_operator(program, built, calls), strict=True):
        try:
            if answer.refusal:
                raise KernelFault(f"[operator] the host function refuses a good call: {answer.refusal}")
            if call.inputs:
                want = reference.expected(spec, call.pair, call.inputs)
                ratios.append(held(reference.compare(spec, call.pair, answer.outputs, want)))
        except KernelFault as fault:
            raise KernelFault(f"{fault} (in the operator's call with {call})") from None
    return max(ratios)
