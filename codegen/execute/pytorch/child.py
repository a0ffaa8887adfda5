"""What the processes that import a generated module share. Run by itself, it serves NPU packages on the stand-in."""

import gc
import importlib
import os
import sys
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from codegen.execute.pytorch.calls import execute, gradient
from codegen.execute.pytorch.views import View
from codegen.execute.worker import serve


def load(path: str, name: str | None) -> ModuleType:
    """Imports a file under a name, or by its path alone. It leaves no bytecode, which could be damaged later."""
    module = ModuleType(name or "generated_kernels")
    module.__file__ = path
    if name:
        sys.modules[name] = module
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    return module


@cache
def module_at(path: str) -> ModuleType:
    return load(path, f"generated_kernels_{module_at.cache_info().currsize}")


def answer(module: ModuleType, device: str, view: View | None, function: str, arguments: list[Any]) -> object:
    """`function` is one of calls.py, or "inside" for the function of another module that `arguments` begin with."""
    if function == "inside":
        home, name, *others = arguments
        return getattr(importlib.import_module(home), name)(module, device, *others)
    return {"execute": execute, "gradient": gradient}[function](module, device, view, *arguments)


def prepare() -> None:
    warnings.simplefilter("ignore")  # NumPy's when the interpreter meets inf or NaN, and Triton's to its own users
    torch.set_num_threads(1)
    gc.set_threshold(100_000)  # the interpreter makes many small objects, and each full collection visits all of torch
    os.environ["PYTORCH_JIT"] = "0"  # or the first forward-mode call spends seconds on scripting what we never use
    # Nothing here uses torch.compile, and hiding a function from it would import it, which takes seconds.
    torch._disable_dynamo = lambda function, recursive=True: function


def run(stand_in: str, path: str, view: View | None, function: str, arguments: list[Any]) -> object:
    if stand_in not in sys.path:
        sys.path.insert(0, stand_in)
    return answer(module_at(path), "npu", view, function, arguments)


if __name__ == "__main__":
    prepare()
    serve(run)
