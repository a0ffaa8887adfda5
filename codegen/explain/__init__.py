"""`explain`: which kernel and tiling a shape gets, why, and at what cost."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from codegen.arrays import Shape, fold
from codegen.chips import CHIPS
from codegen.errors import InputError
from codegen.execute.choose import choose_target, named_pair
from codegen.execute.sources import read_sources
from codegen.explain import ascend, triton
from codegen.explain.measure import Meter
from codegen.spec import AdjustSpec, Spec


@dataclass(frozen=True)
class Options:
    shapes: Sequence[str]
    axis: int | None = None
    target: str | None = None
    dtype: str | None = None
    sources: Path | None = None
    backward: bool = False
    trace: Path | None = None
    as_json: bool = False


def _parse_shape(text: str, axis: int | None) -> Shape:
    """Without an axis, three sizes are A1,R,A0, and any other number of them is reduced along the last."""
    words = re.split(r"\s*[,xX]\s*|\s+", text.strip("[](), "))
    if not all(re.fullmatch(r"[0-9]{1,15}", word) and int(word) for word in words):
        raise InputError(f"--shape takes a tensor's sizes, each at least 1, such as 4,2049,256; not {text!r}")
    sizes = [int(word) for word in words]
    if math.prod(sizes) > 2**48:
        raise InputError(f"{sizes} has over 2^48 elements, which no device holds")
    return fold(sizes, axis if axis is not None else 1 if len(sizes) == 3 else -1)


def _check_trace(path: Path, target: str, shapes: Sequence[Shape]) -> None:
    if target == "triton":
        raise InputError("--trace shows the simulator's timeline, so it needs an Ascend target")
    if len(shapes) > 1:
        raise InputError("--trace holds the timeline of one --shape")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: --trace must be a file in a folder that exists")


def explain(spec: Spec, options: Options) -> None:
    if isinstance(spec, AdjustSpec):
        raise InputError(
            "adjust_softmax_res has one kernel, whose cost depends on the data; explain takes a softmax spec"
        )
    shapes = [_parse_shape(text, options.axis) for text in options.shapes]
    target = choose_target(spec, options.target)
    pair = named_pair(spec.dtypes, options.dtype) if options.dtype else spec.dtypes[0]
    if options.trace:
        _check_trace(options.trace, target, shapes)
    files = read_sources(spec, target, options.sources) if options.sources else None
    if target == "triton":
        report_of, show = partial(triton.explain, spec, pair, files=files, backward=options.backward), triton.show
    elif options.backward:
        raise InputError(f"{target} has no backward kernels; --backward needs --target triton")
    else:
        for shape in shapes:
            ascend.check(spec, shape)
        report_of = partial(ascend.explain, Meter(spec, CHIPS[target], files), pair, trace_file=options.trace)
        show = ascend.show
    console = Console(markup=False, highlight=False)
    for index, shape in enumerate(shapes):
        report = {"target": target, "dtype": pair.suffix, "shape": list(shape)} | report_of(shape)
        if options.as_json:
            print(json.dumps(report), flush=True)
        else:
            console.print("\n" * bool(index) + f"{spec.source}: {pair.suffix} {shape} on {target}")
            show(console, report)
