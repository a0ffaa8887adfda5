"""What makes an Ascend folder a project that builds: a launcher, a demo and a CMakeLists.txt."""

import math
from collections.abc import Iterable

from codegen.chips import Chip
from codegen.ops import op_of
from codegen.ops.table import Role
from codegen.rendering import render
from codegen.spec import Spec
from codegen.targets.ascend import names


def _doubles(values: Iterable[float]) -> str:
    special = {math.inf: "INFINITY", -math.inf: "-INFINITY"}
    return ", ".join(repr(value) if math.isfinite(value) else special.get(value, "NAN") for value in values)


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    header, kernel, op = names.launch_header(spec), names.kernel(spec), op_of(spec)
    context = {
        "chip": chip,
        "op": op,
        "library": names.library(spec),
        "launch_header": header,
        "kernel": kernel,
        # A launcher takes a workspace even if its kernel needs none, so that callers can change the algorithm.
        "buffers": kernel.sized or ["workspace"],
        "pointer_types": {Role.IN: "const void*", Role.OUT: "void*", Role.IN_PLACE: "void*"},
        "entries": [
            {
                "name": names.entry(spec, pair),
                "pair": pair,
                "types": [dtype for _, dtype in pair],
                "code": names.dtype_code(spec, pair),
            }
            for pair in spec.dtypes
        ],
        "doubles": _doubles,
    }
    return {
        "CMakeLists.txt": render("ascend/host/CMakeLists.txt.j2", spec, **context),
        f"host/{header}": render("ascend/host/launch.h.j2", spec, **context),
        "host/launch.asc": render("ascend/host/launch.asc.j2", spec, **context),
        "host/demo.cpp": render(f"ops/{op.name}/demo.cpp.j2", spec, **context),
    }
