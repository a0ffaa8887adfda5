"""`explain`: which kernel and tiling a shape gets, why, and at what cost."""

import json
import re

from rich.console import Console

from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.errors import InputError
from codegen.execute.choose import choose_target, named_pair
from codegen.explain import ascend, triton
from codegen.spec import AdjustSpec, Spec


def _parse_shape(text: str) -> Shape:
    sizes = re.split(r"\s*[,xX]\s*|\s+", text.strip("[]() "))
    if len(sizes) not in (2, 3) or not all(re.fullmatch(r"[0-9]{1,15}", size) and int(size) for size in sizes):
        raise InputError(f"--shape takes A1,R,A0 or A,R, each at least 1, such as 4,2049,256; not {text!r}")
    shape = Shape(*[*map(int, sizes), 1][:3])
    if shape.size > 2**48:
        raise InputError(f"{shape} has over 2^48 elements, which no device holds")
    return shape


def explain(spec: Spec, shape_text: str, target: str | None, dtype: str | None, as_json: bool) -> None:
    if isinstance(spec, AdjustSpec):
        raise InputError(
            "adjust_softmax_res has one kernel, whose cost depends on the data; explain takes a softmax spec"
        )
    shape, target = _parse_shape(shape_text), choose_target(spec, target)
    pair = named_pair(spec.dtypes, dtype) if dtype else spec.dtypes[0]
    report = {"target": target, "dtype": pair.suffix, "shape": list(shape)}
    on_gpu = target == "triton"
    report |= triton.explain(spec, pair, shape) if on_gpu else ascend.explain(spec, CHIPS[target], pair, shape)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        console = Console(markup=False, highlight=False)
        console.print(f"{spec.source}: {pair.suffix} {shape} on {target}")
        (triton if on_gpu else ascend).show(console, report)
