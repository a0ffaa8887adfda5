"""The README of a spec's output folder: where to start reading, and the words that the code uses."""

from codegen.chips import CHIPS
from codegen.ops.table import kernel_pairs
from codegen.rendering import render
from codegen.spec import SoftmaxSpec, Spec
from codegen.targets.ascend import aclnn, names

NAME = "README.md"


def generate(spec: Spec) -> str:
    return render(
        "README.md.j2",
        spec,
        chips=[CHIPS[target] for target in spec.targets if target in CHIPS],
        kernel=names.kernel(spec),
        backwards=names.kernels(spec)[1:],
        entries=[names.entry(spec, pair) for pair in kernel_pairs(spec)],
        losses=names.losses(spec),
        operators=aclnn.operators(spec) if isinstance(spec, SoftmaxSpec) and spec.aclnn else [],
        package=names.package(spec),
        launch_header=names.launch_header(spec),
    )
