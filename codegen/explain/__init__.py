"""`explain`: which kernel and tiling a shape gets, why, and at what cost."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from codegen.arguments.choose import choose_target, named_pair, target_name
from codegen.arguments.chunks import with_chunk
from codegen.arguments.files import check_can_write, read_sources
from codegen.arguments.keywords import checked_scalars
from codegen.arguments.shapes import UserShape, parse_shapes, parse_sizes
from codegen.chips import CHIPS
from codegen.errors import InputError
from codegen.explain import ascend, triton
from codegen.explain.measure import Meter, usual_reduction
from codegen.machines import Machine
from codegen.ops.softmax import masks
from codegen.socs import machine_of
from codegen.spec import AdjustSpec, Pair, SoftmaxSpec, Spec


@dataclass(frozen=True)
class Options:
    shapes: Sequence[str]
    axis: int | None = None
    mask_shape: str | None = None
    target: str | None = None
    soc: str | None = None
    chunks: Sequence[str] | None = None
    dtype: str | None = None
    sources: Path | None = None
    backward: bool = False
    reduction: str | None = None
    trace: Path | None = None
    as_json: bool = False
    scalars: Mapping[str, float | None] = field(default_factory=dict)  # such as `softcap`


def _mask_sizes(spec: SoftmaxSpec, text: str | None, given: UserShape) -> tuple[int, ...] | None:
    if not spec.mask:
        if text is not None:
            raise InputError(f"{spec.source} has no `mask`, so it takes no --mask-shape")
        return None
    sizes = masks.usual_sizes(given.sizes) if text is None else parse_sizes(text, "--mask-shape")
    masks.check_broadcasts(sizes, given.sizes)
    return sizes


def _check_trace(path: Path, target: str, shapes: Sequence[UserShape]) -> None:
    if target == "triton":
        raise InputError("--trace shows the simulator's timeline, so it needs an Ascend target")
    if len(shapes) > 1:
        raise InputError("--trace holds the timeline of one --shape")
    check_can_write(path, "--trace")


def _target_and_machine(spec: Spec, options: Options) -> tuple[str, Machine | None]:
    """Triton has no machine."""
    if options.soc is None:
        target = choose_target(spec, options.target)
        return target, Machine(CHIPS[target]) if target in CHIPS else None
    machine = machine_of(options.soc)
    if options.target is not None and target_name(options.target) != machine.chip.target:
        raise InputError(f"--soc {options.soc} belongs to {machine.chip.target}, so leave out --target")
    return choose_target(spec, machine.chip.target), machine


def _variants(spec: SoftmaxSpec, target: str, pair: Pair, options: Options) -> dict[str, SoftmaxSpec]:
    """The spec with each `--chunk`, or else as it is."""
    if not options.chunks:
        return {"": spec}
    if options.sources:
        raise InputError("--chunk generates the code again, so it cannot go with --sources")
    if options.backward:
        raise InputError("a backward sizes its own chunks, so --chunk cannot go with --backward")
    if options.trace and len(options.chunks) > 1:
        raise InputError("--trace holds the timeline of one --chunk")
    alone = spec.model_copy(update={"targets": (target,), "dtypes": (pair,)})  # a chunk need fit only these
    return {text: with_chunk(alone, text) for text in options.chunks}


def _reporter(
    spec: SoftmaxSpec, machine: Machine | None, pair: Pair, files: Mapping[str, str] | None, options: Options
) -> Callable[[UserShape, Sequence[int] | None], dict[str, Any]]:
    if options.reduction and spec.op != "cross_entropy":
        raise InputError(f"--reduction is for op: cross_entropy, and {spec.source} has op: {spec.op}")
    reduction = options.reduction or usual_reduction(spec)
    scalars = checked_scalars(spec, options.scalars)
    if machine is None:
        return partial(
            triton.explain, spec, pair, files=files, backward=options.backward, reduction=reduction, options=scalars
        )
    meter = Meter(spec, machine.chip, files, backward=options.backward)
    return partial(ascend.explain, meter, machine, pair, trace_file=options.trace, reduction=reduction, options=scalars)


def explain(spec: Spec, options: Options) -> None:
    if isinstance(spec, AdjustSpec):
        raise InputError(
            "adjust_softmax_res has one kernel, whose cost depends on the data; explain takes a spec of any other op"
        )
    shapes = parse_shapes(spec, options.shapes, options.axis)
    mask_sizes = [_mask_sizes(spec, options.mask_shape, given) for given in shapes]
    target, machine = _target_and_machine(spec, options)
    pair = named_pair(spec.dtypes, options.dtype) if options.dtype else spec.dtypes[0]
    if options.backward and not spec.autograd:
        raise InputError("this spec has no backward kernels; add `autograd: true`")
    if options.trace:
        _check_trace(options.trace, target, shapes)
    variants = _variants(spec, target, pair, options)
    files = read_sources(spec, target, options.sources) if options.sources else None
    if machine:
        for given in shapes:
            ascend.check(spec, given.shape)
    reporters = {chunk: _reporter(variant, machine, pair, files, options) for chunk, variant in variants.items()}
    console = Console(markup=False, highlight=False)
    for index, (given, mask) in enumerate(zip(shapes, mask_sizes, strict=True)):
        reports: dict[str, dict[str, Any]] = {}
        for chunk, report_of in reporters.items():
            report = {"target": target, "dtype": pair.suffix, "shape": list(given.shape)} | report_of(given, mask)
            report |= {"mask_shape": list(mask)} if mask else {}
            report |= {"chunk": variants[chunk].chunk.model_dump(exclude_none=True)} if chunk else {}
            if options.as_json:
                print(json.dumps(report), flush=True)
                continue
            sizes = str(list(given.sizes if spec.hides_elements else given.shape))
            sizes += f" with a mask of {list(mask)}" if mask else ""
            title = f"{'the backward of ' * options.backward}{pair.suffix} {sizes} on {options.soc or target}"
            console.print("\n" * bool(index or reports) + f"{spec.source}: {title}" + f", chunk {chunk}" * bool(chunk))
            (ascend.show if machine else triton.show)(console, report)
            reports[chunk] = report
        if machine and len(reports) > 1:
            ascend.compare(console, reports)
