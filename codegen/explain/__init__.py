"""`explain`: which kernel and tiling a shape gets, why, and at what cost."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from codegen.arguments.choose import choose_target, named_pair
from codegen.arguments.files import check_can_write, read_sources
from codegen.arguments.shapes import UserShape, parse_shapes, parse_sizes
from codegen.chips import CHIPS
from codegen.errors import InputError
from codegen.explain import ascend, triton
from codegen.explain.measure import Meter
from codegen.ops.softmax import masks
from codegen.spec import AdjustSpec, SoftmaxSpec, Spec


@dataclass(frozen=True)
class Options:
    shapes: Sequence[str]
    axis: int | None = None
    mask_shape: str | None = None
    target: str | None = None
    dtype: str | None = None
    sources: Path | None = None
    backward: bool = False
    trace: Path | None = None
    as_json: bool = False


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


def explain(spec: Spec, options: Options) -> None:
    if isinstance(spec, AdjustSpec):
        raise InputError(
            "adjust_softmax_res has one kernel, whose cost depends on the data; explain takes a spec of any other op"
        )
    shapes = parse_shapes(spec, options.shapes, options.axis)
    mask_sizes = [_mask_sizes(spec, options.mask_shape, given) for given in shapes]
    target = choose_target(spec, options.target)
    pair = named_pair(spec.dtypes, options.dtype) if options.dtype else spec.dtypes[0]
    if options.backward and not spec.autograd:
        raise InputError("this spec has no backward kernels; add `autograd: true`")
    if options.trace:
        _check_trace(options.trace, target, shapes)
    files = read_sources(spec, target, options.sources) if options.sources else None
    if target == "triton":
        report_of, show = partial(triton.explain, spec, pair, files=files, backward=options.backward), triton.show
    else:
        for given in shapes:
            ascend.check(spec, given.shape)
        meter = Meter(spec, CHIPS[target], files, backward=options.backward)
        report_of, show = partial(ascend.explain, meter, pair, trace_file=options.trace), ascend.show
    console = Console(markup=False, highlight=False)
    for index, (given, mask) in enumerate(zip(shapes, mask_sizes, strict=True)):
        report = {"target": target, "dtype": pair.suffix, "shape": list(given.shape)} | report_of(given, mask)
        report |= {"mask_shape": list(mask)} if mask else {}
        if options.as_json:
            print(json.dumps(report), flush=True)
        else:
            sizes = str(list(given.sizes if spec.hides_elements else given.shape))
            sizes += f" with a mask of {list(mask)}" if mask else ""
            title = f"{spec.source}: {'the backward of ' * options.backward}{pair.suffix} {sizes} on {target}"
            console.print("\n" * bool(index) + title)
            show(console, report)
