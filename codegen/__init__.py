"""Generates softmax kernels in Ascend C and Triton from one YAML spec."""

from typing import TYPE_CHECKING, Any

from codegen.errors import CodegenError, SpecError
from codegen.generation import generate
from codegen.loading import load_spec

if TYPE_CHECKING:
    from codegen.execute.run import run
    from codegen.execute.torch_modules import torch_module

__version__ = "0.1.0"
__all__ = ["CodegenError", "SpecError", "generate", "load_spec", "run", "torch_module"]


def __getattr__(name: str) -> Any:
    if name == "run":  # it brings NumPy, which generating must not wait for
        from codegen.execute.run import run

        return run
    if name == "torch_module":
        from codegen.execute.torch_modules import torch_module

        return torch_module
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
