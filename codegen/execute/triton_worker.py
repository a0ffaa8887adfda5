"""The process that imports torch and a generated Triton module.

Triton chooses between interpreting and compiling when it is imported, which is not ours to decide in a user's process.
"""

import gc
import importlib
import mmap
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from codegen.arrays import Array, Arrays, Shape, numpy_type
from codegen.dtypes import DType
from codegen.execute.triton_views import View
from codegen.execute.worker import serve
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.softmax import masks
from codegen.ops.table import Op, Operand, Per, Role
from codegen.spec import Spec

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


def where() -> str:
    return torch.cuda.get_device_name() if DEVICE == "cuda" else "Triton's interpreter"


def _placed(spec: Spec, inputs: Arrays, view: View | None) -> View | None:
    """With a mask or `causal`, the plain call is on [batch, heads, queries, R]."""
    if view is None and getattr(spec, "hides_entries", False):
        shape = Shape(*inputs["x"].shape)
        return View.ordered((*masks.rows(shape, inputs), shape.r), -1)
    return view


def _sizes(operand: Operand, view: View) -> tuple[int, ...]:
    """Of an operand, in a call on this view."""
    if operand.per is Per.SLICE:
        return tuple(size for dim, size in enumerate(view.sizes) if dim != view.dim % len(view.sizes))
    return view.sizes


def _operand(operand: Operand, array: Array, view: View | None, strided: bool) -> torch.Tensor:
    tensor = _tensor(array, view if strided else None)
    if view is None or strided:
        return tensor
    if operand.per is Per.BROADCAST:
        return tensor.reshape(array.shape[array.ndim - len(view.sizes) :])
    return tensor.reshape(_sizes(operand, view))


def _call(module: ModuleType, spec: Spec, pair: AnyPair, arguments: dict[str, Any], dim: int) -> dict[str, Any]:
    op = op_of(spec)
    dtype = TORCH_TYPES.get(op.results[0].dtype(pair))  # type: ignore[arg-type]
    results = calls_of(spec).call(getattr(module, op.name), arguments, dim, dtype)
    assert len(results) == len(op.results), f"[wrong-shape] there are {len(results)} results"
    return {operand.name: result for operand, result in zip(op.results, results, strict=True)}


def _scalars(spec: Spec, inputs: Arrays) -> dict[str, Any]:
    return {scalar.name: inputs[scalar.name].item() for scalar in op_of(spec).scalars if scalar.name in inputs}


def _folded(operand: Operand, result: torch.Tensor, view: View | None) -> Array:
    """A result of a call on this view, as [A1, R, A0] or [A1, A0]."""
    if view is None:
        return _array(result)
    assert result.shape == _sizes(operand, view), f"[wrong-shape] {operand.name} is {list(result.shape)}"
    a1, r, a0 = view.shape
    return _array(result).reshape((a1, a0) if operand.per is Per.SLICE else (a1, r, a0))


def _check_kept(tensors: Mapping[str, torch.Tensor], op: Op, inputs: Arrays) -> None:
    for operand in op.inputs:
        if operand.role is Role.IN and operand.name in tensors:
            kept = _array(tensors[operand.name]).tobytes() == inputs[operand.name].tobytes()
            assert kept, f"[stray-access] {operand.name} was overwritten"


def _execute(module: ModuleType, view: View | None, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
    op, view = op_of(spec), _placed(spec, inputs, view)
    tensors = {each.name: _operand(each, inputs[each.name], view, each == op.inputs[0]) for each in op.inputs}
    results = _call(module, spec, pair, tensors | _scalars(spec, inputs), view.dim if view else 1)
    _check_kept(tensors, op, inputs)
    for operand in op.results:
        whole = operand.role is Role.IN_PLACE or results[operand.name].is_contiguous()
        assert whole, f"[wrong-shape] {operand.name} is not contiguous"
    return {operand.name: _folded(operand, results[operand.name], view) for operand in op.results}


def _incoming(spec: Spec) -> list[Operand]:
    """The backward's inputs that are the gradients of the forward's results."""
    named = {operand.name.replace("d_", "d", 1): operand for operand in op_of(spec, backward=True).inputs}
    return [named[f"d{result.name}"] for result in op_of(spec).results]


def _gradient(module: ModuleType, view: View | None, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
    op, backward, view = op_of(spec), op_of(spec, backward=True), _placed(spec, inputs, view)
    tensors, incoming = (
        {each.name: _operand(each, inputs[each.name], view, each == backward.inputs[0]) for each in operands}
        for operands in (op.inputs, _incoming(spec))
    )
    x = tensors["x"].requires_grad_()
    results = _call(module, spec, pair, tensors | _scalars(spec, inputs), view.dim if view else 1)
    (dx,) = torch.autograd.grad([*results.values()], x, [*incoming.values()])
    _check_kept(tensors | incoming, backward, inputs)
    return {each.name: _folded(each, results.get(each.name, dx), view) for each in (*op.results, *backward.outputs)}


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


def compile_for(
    path: str,
    scratch: str,
    architecture: str,
    spec: Spec,
    pair: AnyPair,
    view: View,
    mask: Sequence[int] | None,
    backward: bool,
) -> list[Any]:
    """Calls the module's function on tensors that have no memory."""
    from codegen.execute.triton_compile import compile_launches

    os.environ["TRITON_CACHE_DIR"] = scratch
    module, op, strided = _module(path), op_of(spec), op_of(spec, backward).inputs[0]

    def meta(operand: Operand) -> torch.Tensor:
        dtype = getattr(torch, operand.dtype(pair).long_name)
        if operand == strided:
            return torch.empty_strided(view.sizes, view.strides, dtype=dtype, device="meta")
        if operand.per is Per.BROADCAST:
            sizes = masks.usual_sizes(view.sizes) if mask is None else tuple(mask)
        elif op.reduction:
            sizes = _sizes(operand, view)
        else:
            rows = calls_of(spec).nearest_shape(spec, Shape(view.sizes[-2], 1, 1))
            sizes = calls_of(spec).sizes(spec, pair, rows)[operand.name]
        return torch.empty(sizes, dtype=dtype, device="meta")

    tensors = {operand.name: meta(operand) for operand in op.inputs}
    if not backward:
        return compile_launches(lambda: _call(module, spec, pair, tensors, view.dim), architecture)
    x = tensors["x"].requires_grad_()
    results, incoming = _call(module, spec, pair, tensors, view.dim), [*map(meta, _incoming(spec))]
    return compile_launches(lambda: torch.autograd.grad([*results.values()], x, incoming), architecture)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # NumPy's when the interpreter meets inf or NaN, and Triton's to its own users
    torch.set_num_threads(1)
    gc.set_threshold(100_000)  # the interpreter makes many small objects, and each full collection visits all of torch
    os.environ["PYTORCH_JIT"] = "0"  # or the first forward-mode call spends seconds on scripting what we never use
    # Nothing here uses torch.compile, and hiding a function from it would import it, which takes seconds.
    torch._disable_dynamo = lambda function, recursive=True: function
    if sys.argv[1] == "compile":
        os.environ.pop("TRITON_INTERPRET", None)
    elif DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
        from codegen.execute.triton_quick import make_quick
        from codegen.execute.triton_strict import make_strict

        make_quick()
        make_strict()
    serve(where, run, compile_for)
