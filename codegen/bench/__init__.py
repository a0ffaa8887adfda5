"""`bench`: runs `verify`'s cases on a real GPU or NPU, and then times shapes beside PyTorch."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegen.arguments.choose import choose_target, named_pair
from codegen.arguments.files import check_can_write, write_whole
from codegen.arguments.shapes import UserShape, parse_shapes
from codegen.bench import report
from codegen.bench.devices import Device, find_device
from codegen.bench.shapes import Tensor, usual_tensors
from codegen.errors import InputError
from codegen.ops.adjust_softmax_res.calls import NZ_WIDTH
from codegen.ops.parts import AnyPair
from codegen.spec import AdjustSpec, Spec


@dataclass(frozen=True)
class Options:
    shapes: Sequence[str] = ()
    axis: int | None = None
    target: str | None = None
    dtype: str | None = None
    report: Path | None = None


def bench(spec: Spec, options: Options, device: Device | None = None) -> bool:
    """Prints each row as it comes, and returns whether every check passed. It finds the device unless given one."""
    pairs: Sequence[AnyPair] = [named_pair(spec.dtypes, options.dtype)] if options.dtype else spec.dtypes
    tensors = [_tensor(spec, given) for given in parse_shapes(spec, options.shapes, options.axis)] or usual_tensors(
        spec
    )
    if options.report:
        check_can_write(options.report, "--report")
    device = device or find_device(spec, (choose_target(spec, options.target),) if options.target else spec.targets)
    from codegen.bench import checks, times  # only now, since they need torch

    found: dict[str, Any] = {"device": device.name, "target": device.target, "versions": device.versions()}
    found |= {"spec": report.settings(spec), "finished": False, "checks": [], "times": []}
    print(f"{spec.source}, {device.target} on {device.name}")
    print(", ".join(f"{name} {version}" for name, version in found["versions"].items()))
    try:
        _follow(report.CHECKS, checks.rows(spec, device, pairs), found["checks"])
        failures = sum("failure" in row for row in found["checks"])
        if failures:
            print(f"\nFAILED: {failures} of {len(found['checks'])} checks, so nothing is timed.")
        else:
            _follow(report.TIMES, times.rows(spec, device, pairs, tensors), found["times"])
            print(f"\nPassed: {len(found['checks'])} checks against float64 NumPy on {device.name}.\n{report.LEGEND}")
        found["finished"] = True
    finally:  # what was found before an interrupt or a device fault is worth sending too
        if options.report:
            write_whole(options.report, lambda file: file.write(json.dumps(found, indent=1).encode() + b"\n"))
    return not failures


def _tensor(spec: Spec, given: UserShape) -> Tensor:
    sizes, axis = given
    if isinstance(spec, AdjustSpec) and (len(sizes), axis) != (2, 1):
        raise InputError(f"adjust_softmax_res takes rows, so give --shape as m,k and no --axis; not {list(sizes)}")
    if isinstance(spec, AdjustSpec) and spec.res_layout == "NZ" and sizes[1] % NZ_WIDTH:
        raise InputError(f"with res_layout: NZ, k is a multiple of {NZ_WIDTH}; not {sizes[1]}")
    if spec.causal and len(sizes) < 2:
        raise InputError(f"`causal` needs queries and keys, so give --shape two or more sizes; not {list(sizes)}")
    return Tensor(sizes, axis)


def _follow(table: report.Table, rows: Iterable[report.Row], kept: list[report.Row]) -> None:
    print(f"\n{table.header()}")
    for row in rows:
        kept.append(row)
        print(table.line(row), flush=True)
