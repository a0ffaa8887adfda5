"""What makes an Ascend folder a project that builds: a launcher, a demo and a CMakeLists.txt."""

import math

from codegen.chips import Chip
from codegen.rendering import render
from codegen.spec import AdjustPair, AdjustSpec, Pair, Spec
from codegen.targets.ascend import names


def _double(value: float) -> str:
    return repr(value) if math.isfinite(value) else {math.inf: "INFINITY", -math.inf: "-INFINITY"}.get(value, "NAN")


def _entry(spec: Spec, pair: Pair | AdjustPair) -> dict[str, object]:
    first, second = (pair.input, pair.output) if isinstance(pair, Pair) else (pair.res, pair.max)
    entry: dict[str, object] = {"name": names.entry(spec, pair), "code": first.code}
    entry["formats"] = f"{first.name}, {second.name}"
    if spec.adjust:
        tested, filled = (first, second) if isinstance(pair, Pair) else (second, first)
        entry["maxima"] = ", ".join(map(_double, spec.adjust.values(tested)))
        entry["patterns"] = ", ".join(f"0x{bits:X}" for bits in spec.adjust.bits(tested))
        entry["fill"] = _double(spec.adjust.fill(filled))
    return entry


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    library = names.library(spec)
    context = {
        "chip": chip,
        "library": library,
        "kernel": names.kernel(spec),
        "entries": [_entry(spec, pair) for pair in spec.dtypes],
        "standalone": isinstance(spec, AdjustSpec),
        "rows_only": not isinstance(spec, AdjustSpec) and spec.rows_only,
    }
    return {
        "CMakeLists.txt": render("ascend/host/CMakeLists.txt.j2", spec, **context),
        f"host/{library}_launch.h": render("ascend/host/launch.h.j2", spec, **context),
        "host/launch.asc": render("ascend/host/launch.asc.j2", spec, **context),
        "host/demo.cpp": render("ascend/host/demo.cpp.j2", spec, **context),
    }
