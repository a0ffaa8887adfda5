"""Finds the GPU or NPU that a target runs on."""

import importlib
import importlib.metadata
import importlib.util
import os
import platform
from dataclasses import dataclass

from codegen import __version__
from codegen.chips import CHIPS, family_of
from codegen.errors import CodegenError
from codegen.spec import Spec


@dataclass(frozen=True)
class Device:
    target: str
    type: str  # PyTorch's: "cuda" or "npu"
    name: str

    def versions(self) -> dict[str, str]:
        import torch

        found = {"softmax-codegen": __version__, "python": platform.python_version(), "torch": str(torch.__version__)}
        package = "torch_npu" if self.type == "npu" else "triton"
        found[package] = next((each.version for each in importlib.metadata.distributions(name=package)), "unknown")
        if package == "triton":
            found["CUDA or ROCm"] = str(torch.version.cuda or torch.version.hip)
        elif home := os.environ.get("ASCEND_HOME_PATH"):
            found["CANN"] = os.path.basename(os.path.realpath(home))  # the folder is named after its version
        return found


def find_device(spec: Spec, targets: tuple[str, ...]) -> Device:
    """The device of the first of these targets that has one."""
    reasons = []
    for target in targets:
        found = _npu(spec, target) if target in CHIPS else _gpu()
        if isinstance(found, Device):
            return found
        reasons.append(f"\n  {target}: {found}")
    raise CodegenError(f"bench needs a real GPU or NPU, and found none. `verify` needs neither.{''.join(reasons)}")


def _gpu() -> Device | str:
    """The device, or why there is none."""
    if not (importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
        return "it needs torch and triton; install them with `pip install torch triton`"
    if os.environ.get("TRITON_INTERPRET") == "1":
        return "TRITON_INTERPRET=1 would run it on the interpreter"
    import torch

    return (
        Device("triton", "cuda", torch.cuda.get_device_name()) if torch.cuda.is_available() else "PyTorch sees no GPU"
    )


def _npu(spec: Spec, target: str) -> Device | str:
    if not spec.torch_npu:
        return "the spec has no `torch_npu: true`"
    try:
        torch_npu = importlib.import_module("torch_npu")
    except (ImportError, RuntimeError) as error:  # without CANN, an installed torch_npu breaks `import torch` too
        return f"torch_npu cannot be imported: {error}"
    if hasattr(torch_npu, "IS_STAND_IN"):
        return "this torch_npu is the stand-in, whose times say nothing about a chip"
    if not torch_npu.npu.is_available():
        return "PyTorch sees no NPU"
    name = torch_npu.npu.get_device_name()
    return Device(target, "npu", name) if family_of(name) == CHIPS[target] else f"the NPU is {name}"
