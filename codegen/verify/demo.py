"""The check of an Ascend folder's demo, which judges its own results."""

import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from codegen import disk, model
from codegen.arrays import Shape
from codegen.chips import Chip
from codegen.errors import KernelFault
from codegen.execute import children
from codegen.execute.ascend import LAUNCHER
from codegen.execute.build import SECONDS, compiler
from codegen.ops.parts import calls_of
from codegen.spec import Spec
from codegen.verify.checks import Check
from codegen.verify.edits import DEMO


def checks(spec: Spec, chip: Chip, files: Mapping[str, str]) -> Iterator[Check]:
    """One run takes every pair."""
    shape = calls_of(spec).nearest_shape(spec, Shape(3, 48, 7))
    yield Check("demo", shape, spec.dtypes[0].suffix, partial(_run, chip, files, shape), work=10**6)


def _run(chip: Chip, files: Mapping[str, str], shape: Shape) -> float:
    """The launcher is compiled apart from the demo, as it is in a user's program."""
    command = [*compiler(), *model.FLAGS]
    steps = [
        ["sh", f"{model.FOLDER}/cmake/compile.sh", LAUNCHER, *command, f"--npu-arch=dav-{chip.arch}", "-o", "launch.o"],
        [*command, f"-I{model.INCLUDE}", DEMO, "launch.o", "-o", "demo.out"],
        ["./demo.out", *map(str, shape if shape.a0 > 1 else shape[:2])],
    ]
    with tempfile.TemporaryDirectory() as folder:
        disk.place(Path(folder), files)
        for step in steps:
            done = children.run(step, "", Path(folder), SECONDS, {"LC_ALL": "C", "TMPDIR": folder})
            if done.status < 0 or children.shortage("", done.errors):
                raise children.blame("the demo or its compiler", done, SECONDS * children.PATIENCE)
            if done.status:
                lines = (done.errors + done.output).splitlines() or [f"it ended with status {done.status}"]
                telling = [line for line in lines if "error" in line or "undefined" in line] or lines
                raise KernelFault(f"[{'demo' if step is steps[-1] else 'does-not-compile'}] " + "\n".join(telling[:6]))
    return 0
