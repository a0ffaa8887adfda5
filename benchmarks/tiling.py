"""How long the host tiling takes on this machine's CPU, for a shape that the launcher has not seen before."""

import subprocess
from pathlib import Path
from statistics import median

from benchmarks import vendor
from benchmarks.shapes import SHAPES, spec_named
from benchmarks.tables import Columns
from codegen.arguments.choose import named_pair
from codegen.execute.build import build
from codegen.generation import generate_target
from codegen.machines import Machine
from codegen.targets.ascend import names


def table(machine: Machine) -> Columns:
    spec, chip = spec_named("auto"), machine.chip
    files = generate_target(spec, chip.target)
    shapes = SHAPES + [(timing.shape, timing.dtype) for timing in vendor.timings(chip)]
    kernel = names.kernel(spec)
    flags = ["-O2", f"-DTILING_STRUCT={kernel.tiling_struct}", f"-DTILING_FUNCTION={kernel.tiling_function}"]
    program = build({**files, "main.cpp": Path(__file__).with_suffix(".cpp").read_text()}, "main.cpp", chip, flags)
    jobs = [(*shape, named_pair(spec.dtypes, dtype).input.code, chip.ub_size, machine.cores) for shape, dtype in shapes]
    text = "\n".join(" ".join(map(str, job)) for job in jobs)
    lines = subprocess.run([program], input=text, capture_output=True, text=True, check=True).stdout.split()
    times = list(map(float, lines))
    return Columns(["median us", "slowest"], {f"{len(times)} shapes": [f"{median(times):.2f}", f"{max(times):.2f}"]})
