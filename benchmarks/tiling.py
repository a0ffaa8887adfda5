"""How long the host tiling takes on this machine's CPU, for a shape that the launcher has not seen before."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from benchmarks import vendor
from benchmarks.shapes import SHAPES
from benchmarks.tables import markdown
from codegen.arguments.choose import named_pair
from codegen.chips import ASCEND950, Chip
from codegen.execute.build import build
from codegen.spec import SoftmaxSpec
from codegen.targets.ascend import names


def times_us(spec: SoftmaxSpec, chip: Chip, files: Mapping[str, str]) -> dict[str, float]:
    shapes = SHAPES + [(timing.shape, timing.dtype) for timing in vendor.timings(ASCEND950)]
    kernel = names.kernel(spec)
    flags = ["-O2", f"-DTILING_STRUCT={kernel.tiling_struct}", f"-DTILING_FUNCTION={kernel.tiling_function}"]
    program = build({**files, "main.cpp": Path(__file__).with_suffix(".cpp").read_text()}, "main.cpp", chip, flags)
    jobs = [(*shape, named_pair(spec.dtypes, dtype).input.code, chip.ub_size, chip.cores) for shape, dtype in shapes]
    text = "\n".join(" ".join(map(str, job)) for job in jobs)
    lines = subprocess.run([program], input=text, capture_output=True, text=True, check=True).stdout.split()
    return {f"{shape} {dtype}": float(line) for (shape, dtype), line in zip(shapes, lines, strict=True)}


def table(times: Mapping[str, float]) -> str:
    slowest = max(times, key=lambda label: times[label])
    return markdown(
        ["shapes", "median us", "most us", "on"],
        [[len(times), f"{median(times.values()):.2f}", f"{times[slowest]:.2f}", slowest]],
    )
