"""What makes an Ascend folder a package for PyTorch: a Python module, a binding, and the files that build them."""

import hashlib
from collections.abc import Mapping

from codegen import header
from codegen.chips import CHIPS, Chip
from codegen.ops.pytorch import Front
from codegen.rendering import render
from codegen.spec import AdjustSpec, Spec
from codegen.spec.model import distinct_name
from codegen.targets.ascend import names
from codegen.targets.ascend.project import launchers, least_cann

LEAST_TORCH = "2.8"  # and torch_npu, whose versions follow torch's


def generate(spec: Spec, chip: Chip, kernels: Mapping[str, str]) -> dict[str, str]:
    """`kernels` is the text of all that the entries include, and of the entries."""
    sources = "".join(header.without(text) for _, text in sorted(kernels.items()))
    context = {
        "on_npu": True,
        "chip": chip,
        "chips": CHIPS.values(),
        "least_cann": least_cann(spec, chip),
        "least_torch": LEAST_TORCH,
        "package": names.package(spec),
        "launchers": launchers(spec),
        "losses": names.losses(spec),
        "digest": hashlib.sha256(sources.encode()).hexdigest()[:12],
    }

    def file(name: str) -> str:
        return render(f"ascend/pytorch/{name}.j2", spec, **context)

    op_name = f"{distinct_name(spec)}_npu"  # the Triton module's ops keep their names in a process that has both
    if isinstance(spec, AdjustSpec):
        module = render("adjust_softmax_res/npu.py.j2", spec, op_name=op_name, **context)
    else:
        front = Front(spec)
        front.op_name = op_name
        module = render("ascend/pytorch/module.py.j2", spec, front=front, **context)
    others = {f"pytorch/{name}": file(name) for name in ("CMakeLists.txt", "binding.cpp", "entries.asc", "entries.h")}
    return {"pyproject.toml": file("pyproject.toml"), "pytorch/__init__.py": module, **others}
