"""The process that imports torch and a generated Triton module.

Triton chooses between interpreting and compiling when it is imported, which is not ours to decide in a user's process.
"""

import importlib.util
import os
import sys
import warnings
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch

from codegen.arrays import Array, Arrays, numpy_type
from codegen.dtypes import DType
from codegen.execute.worker import serve
from codegen.ops.table import Op, Role

TORCH_TYPES = {dtype: getattr(torch, dtype.long_name) for dtype in DType}
DEVICE = "cuda" if os.environ.get("TRITON_INTERPRET") != "1" and torch.cuda.is_available() else "cpu"


@cache
def _module(path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("generated_kernels", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _tensor(array: Array) -> torch.Tensor:
    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy(order="K"))
    return bits.view(getattr(torch, array.dtype.name)).to(DEVICE)


def _array(tensor: torch.Tensor) -> Array:
    dtype = next((dtype for dtype, torch_type in TORCH_TYPES.items() if torch_type == tensor.dtype), None)
    if dtype is None:
        return np.asarray(tensor.cpu().numpy())
    return np.asarray(tensor.cpu().view(getattr(torch, f"int{8 * dtype.size}")).numpy().view(numpy_type(dtype)))


def where() -> str:
    return torch.cuda.get_device_name() if DEVICE == "cuda" else "Triton's interpreter"


def execute(path: str, op: Op, inputs: Arrays, options: list[Any]) -> Arrays:
    tensors = {operand.name: _tensor(inputs[operand.name]) for operand in op.inputs}
    returned = getattr(_module(path), op.name)(*tensors.values(), *(TORCH_TYPES.get(o, o) for o in options))
    made = [operand.name for operand in op.outputs if operand.role is Role.OUT]
    tensors.update(zip(made, returned if len(made) > 1 else [returned], strict=True))
    return {operand.name: _array(torch.as_tensor(tensors[operand.name])) for operand in op.outputs}


def gradient(path: str, op: Op, x: Array, dtype: DType, dy: Array) -> Array:
    leaf = _tensor(x).requires_grad_()
    getattr(_module(path), op.name)(leaf, 1, TORCH_TYPES[dtype]).backward(_tensor(dy))
    assert leaf.grad is not None
    return _array(leaf.grad)


def compile_for(path: str, architecture: str, function: str, arguments: list[Any]) -> list[dict[str, Any]]:
    """Each argument is a DType, an int, or a tensor as (shape, DType), where None is int8."""
    from codegen.execute.triton_compile import compile_launches

    values = [
        torch.empty(a[0], dtype=TORCH_TYPES.get(a[1], torch.int8), device="meta")
        if isinstance(a, tuple)
        else TORCH_TYPES.get(a, a)
        for a in arguments
    ]
    return compile_launches(lambda: getattr(_module(path), function)(*values), architecture)


if __name__ == "__main__":
    if sys.argv[1] == "run" and DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
    elif sys.argv[1] == "compile":
        os.environ.pop("TRITON_INTERPRET", None)
    warnings.simplefilter("ignore")  # NumPy's when the interpreter meets inf or NaN, and Triton's to its own users
    serve(where, execute, gradient, compile_for)
