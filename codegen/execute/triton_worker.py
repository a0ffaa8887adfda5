"""The process that imports torch and a generated Triton module.

Triton chooses between interpreting and compiling when it is imported, which is not ours to decide in a user's process.
"""

import gc
import importlib
import mmap
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from codegen.arrays import Array, Arrays, numpy_type
from codegen.dtypes import DType
from codegen.execute.triton_views import View
from codegen.execute.worker import serve
from codegen.ops.table import Op, Role

TORCH_TYPES = {dtype: getattr(torch, dtype.long_name) for dtype in DType}
DEVICE = "cuda" if os.environ.get("TRITON_INTERPRET") != "1" and torch.cuda.is_available() else "cpu"
MOST_FILLED = 2**24  # elements of a view's storage; a larger one is nearly all gaps, which are never touched
MAP_NORESERVE = 0x4000  # Linux's value, which Python names only from 3.13


def load(path: str, name: str | None) -> ModuleType:
    """Imports a file under a name, or by its path alone. It leaves no bytecode, which could be damaged later."""
    module = ModuleType(name or "generated_kernels")
    module.__file__ = path
    if name:
        sys.modules[name] = module
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    return module


@cache
def _module(path: str) -> ModuleType:
    return load(path, f"generated_kernels_{_module.cache_info().currsize}")


@contextmanager
def _lowered(module: ModuleType, constants: Mapping[str, int]) -> Iterator[None]:
    """Small tensors then reach the code that only large ones would."""

    def assign(values: Mapping[str, object]) -> None:
        vars(module).update(values)
        for value in list(vars(module).values()) if values else ():
            getattr(value, "cache_clear", lambda: None)()  # plans that were made with the other values

    # Compiled kernels refuse to run once a constexpr that they use has changed, so a GPU keeps those.
    kinds = (int,) if DEVICE == "cuda" else (int, importlib.import_module("triton.language").constexpr)
    usual = {name: value for name, value in vars(module).items() if name in constants and isinstance(value, kinds)}
    assign({name: type(value)(min(constants[name], getattr(value, "value", value))) for name, value in usual.items()})
    try:
        yield
    finally:
        assign(usual)


def unbacked(elements: int, dtype: torch.dtype) -> torch.Tensor:
    """Zeros on the CPU that take no memory until they are touched."""
    pages = mmap.mmap(-1, elements * dtype.itemsize, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    return torch.frombuffer(pages, dtype=dtype)


def _tensor(array: Array, view: View | None = None) -> torch.Tensor:
    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy(order="K"))
    tensor = bits.view(getattr(torch, array.dtype.name)).to(DEVICE)
    if view is None:
        return tensor
    if view.extent <= MOST_FILLED:
        storage = tensor.new_full((view.extent,), torch.nan)  # a value read from a gap spoils the result
    elif DEVICE == "cpu":
        storage = unbacked(view.extent, tensor.dtype)
    else:
        storage = tensor.new_empty(view.extent)
    placed = storage.as_strided(view.sizes, view.strides, view.offset)
    once = tuple(slice(None if stride else 1) for stride in view.strides)  # an expanded dim has one value
    placed[once] = tensor.reshape(view.sizes)[once]
    return placed


def _array(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach()
    dtype = next((dtype for dtype, torch_type in TORCH_TYPES.items() if torch_type == tensor.dtype), None)
    if dtype is None:
        return np.asarray(tensor.cpu().numpy())
    return np.asarray(tensor.cpu().view(getattr(torch, f"int{8 * dtype.size}")).numpy().view(numpy_type(dtype)))


def _folded(result: torch.Tensor, view: View | None) -> torch.Tensor:
    """A result in the view's shape, as [A1, R, A0]."""
    if view is None:
        return result
    assert result.shape == view.sizes, f"[wrong-shape] the result is {list(result.shape)}"
    return result.reshape(view.shape)


def where() -> str:
    return torch.cuda.get_device_name() if DEVICE == "cuda" else "Triton's interpreter"


def _execute(module: ModuleType, view: View | None, op: Op, inputs: Arrays, options: list[Any]) -> Arrays:
    first = op.inputs[0].name
    tensors = {o.name: _tensor(inputs[o.name], view if o.name == first else None) for o in op.inputs}
    returned = getattr(module, op.name)(*tensors.values(), *(TORCH_TYPES.get(o, o) for o in options))
    made = [operand.name for operand in op.outputs if operand.role is Role.OUT]
    for name, result in zip(made, returned if len(made) > 1 else [returned], strict=True):
        assert result.is_contiguous(), f"[wrong-shape] {name} is not contiguous"
        tensors[name] = _folded(result, view) if op.reduction else result
    for operand in op.inputs:
        kept = (
            operand.role is Role.IN_PLACE or _array(tensors[operand.name]).tobytes() == inputs[operand.name].tobytes()
        )
        assert kept, f"[stray-access] {operand.name} was overwritten"
    return {operand.name: _array(tensors[operand.name]) for operand in op.outputs}


def _gradient(module: ModuleType, view: View | None, op: Op, x: Array, dtype: DType, dy: Array) -> tuple[Array, Array]:
    leaf = _tensor(x).reshape(view.sizes if view else x.shape).requires_grad_()
    y = getattr(module, op.name)(leaf, view.dim if view else 1, TORCH_TYPES[dtype])
    (dx,) = torch.autograd.grad(y, leaf, _tensor(dy, view))
    return _array(_folded(y, view)), _array(_folded(dx, view))


def _inside(module: ModuleType, view: View | None, name: str, function: str, arguments: list[Any]) -> object:
    return getattr(importlib.import_module(name), function)(module, DEVICE, *arguments)


def run(
    path: str, scratch: str, constants: Mapping[str, int], view: View | None, function: str, arguments: list[Any]
) -> object:
    os.environ["TRITON_CACHE_DIR"] = scratch
    module = _module(path)
    with _lowered(module, constants):
        call: Any = {"execute": _execute, "gradient": _gradient, "inside": _inside}[function]
        try:
            return call(module, view, *arguments)
        except importlib.import_module("triton.runtime.errors").InterpreterError as error:
            cause: BaseException = error
            while cause.__cause__:  # the interpreter wraps an error once more for each call that it passes
                cause = cause.__cause__
            raise RuntimeError(f"in a kernel: {type(cause).__name__}: {cause}") from None


def compile_for(path: str, scratch: str, architecture: str, function: str, arguments: list[Any]) -> list[Any]:
    """Each argument is a DType, an int, or a tensor as (View, DType), where None is int8."""
    from codegen.execute.triton_compile import compile_launches

    os.environ["TRITON_CACHE_DIR"] = scratch
    values = [
        torch.empty_strided(a[0].sizes, a[0].strides, dtype=TORCH_TYPES.get(a[1], torch.int8), device="meta")
        if isinstance(a, tuple)
        else TORCH_TYPES.get(a, a)
        for a in arguments
    ]
    return compile_launches(lambda: getattr(_module(path), function)(*values), architecture)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # NumPy's when the interpreter meets inf or NaN, and Triton's to its own users
    torch.set_num_threads(1)
    gc.set_threshold(100_000)  # the interpreter makes many small objects, and each full collection visits all of torch
    os.environ["PYTORCH_JIT"] = "0"  # or the first forward-mode call spends seconds on scripting what we never use
    if sys.argv[1] == "compile":
        os.environ.pop("TRITON_INTERPRET", None)
    elif DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
        from codegen.execute.triton_quick import make_quick
        from codegen.execute.triton_strict import make_strict

        make_quick()
        make_strict()
    serve(where, run, compile_for)
