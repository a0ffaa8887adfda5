"""Generates softmax kernels in Ascend C and Triton from one YAML spec."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from codegen.errors import CodegenError, SpecError

if TYPE_CHECKING:
    from codegen.execute.pytorch.modules import torch_module
    from codegen.execute.run import run
    from codegen.generation import generate
    from codegen.loading import load_spec

__version__ = "0.2.0"
__all__ = ["CodegenError", "SpecError", "generate", "load_spec", "run", "torch_module"]

# Each is imported on first use. Generating must not wait for NumPy, and the command line not even for the spec's model.
_HOMES = {
    "generate": "generation",
    "load_spec": "loading",
    "run": "execute.run",
    "torch_module": "execute.pytorch.modules",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"codegen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
