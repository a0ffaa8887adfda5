"""Calls a generated PyTorch module on any device, from arrays to arrays."""

import mmap
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np
import torch

from codegen.arrays import Array, Arrays, Shape, numpy_type
from codegen.dtypes import DType
from codegen.execute.pytorch.views import View
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.softmax import masks
from codegen.ops.table import Op, Operand, Per, Role
from codegen.spec import Spec

TORCH_TYPES = {dtype: getattr(torch, dtype.long_name) for dtype in DType}
MOST_FILLED = 2**24  # elements of a view's storage; a larger one is nearly all gaps, which are never touched
MAP_NORESERVE = 0x4000  # Linux's value, which Python names only from 3.13


def unbacked(elements: int, dtype: torch.dtype) -> torch.Tensor:
    """Zeros on the CPU that take no memory until they are touched."""
    pages = mmap.mmap(-1, elements * dtype.itemsize, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    return torch.frombuffer(pages, dtype=dtype)


def _tensor(array: Array, device: str, view: View | None) -> torch.Tensor:
    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy(order="K"))
    tensor = bits.view(getattr(torch, array.dtype.name)).to(device)
    if view is None:
        return tensor
    if view.extent <= MOST_FILLED:
        storage = tensor.new_full((view.extent,), torch.nan)  # a value read from a gap spoils the result
    elif device == "cpu":
        storage = unbacked(view.extent, tensor.dtype)
    else:
        storage = tensor.new_empty(view.extent)
    placed = storage.as_strided(view.sizes, view.strides, view.offset)
    once = tuple(slice(None if stride else 1) for stride in view.strides)  # an expanded dim has one value
    placed[once] = tensor.reshape(view.sizes)[once]
    return placed


def array_of(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach()
    dtype = next((dtype for dtype, torch_type in TORCH_TYPES.items() if torch_type == tensor.dtype), None)
    if dtype is None:
        return np.asarray(tensor.cpu().numpy())
    return np.asarray(tensor.cpu().view(getattr(torch, f"int{8 * dtype.size}")).numpy().view(numpy_type(dtype)))


def _placed(spec: Spec, inputs: Arrays, view: View | None) -> View | None:
    """With a mask or `causal`, the plain call is on [batch, heads, queries, R]."""
    if view is None and spec.hides_elements:
        shape = Shape(*inputs["x"].shape)
        return View.ordered((*masks.rows(shape, inputs), shape.r), -1)
    return view


def sizes_of(operand: Operand, view: View) -> tuple[int, ...]:
    """Of an operand, in a call on this view."""
    if operand.per is Per.SLICE:
        return tuple(size for dim, size in enumerate(view.sizes) if dim != view.dim % len(view.sizes))
    return view.sizes


def _operand(operand: Operand, array: Array, device: str, view: View | None, strided: bool) -> torch.Tensor:
    tensor = _tensor(array, device, view if strided else None)
    if view is None or strided:
        return tensor
    if operand.per is Per.BROADCAST:
        return tensor.reshape(array.shape[array.ndim - len(view.sizes) :])
    return tensor.reshape(sizes_of(operand, view))


def call(module: ModuleType, spec: Spec, pair: AnyPair, arguments: dict[str, Any], dim: int) -> dict[str, Any]:
    op = op_of(spec)
    dtype = TORCH_TYPES.get(op.results[0].dtype(pair))  # type: ignore[arg-type]
    results = calls_of(spec).call(getattr(module, op.name), arguments, dim, dtype)
    assert len(results) == len(op.results), f"[wrong-shape] there are {len(results)} results"
    return {operand.name: result for operand, result in zip(op.results, results, strict=True)}


def _scalars(spec: Spec, inputs: Arrays) -> dict[str, Any]:
    return {scalar.name: inputs[scalar.name].item() for scalar in op_of(spec).scalars if scalar.name in inputs}


def _as_array(operand: Operand, result: torch.Tensor, view: View | None) -> Array:
    """A result of a call on this view, as [A1, R, A0] or [A1, A0]."""
    if view is None:
        return array_of(result)
    assert result.shape == sizes_of(operand, view), f"[wrong-shape] {operand.name} is {list(result.shape)}"
    a1, r, a0 = view.shape
    return array_of(result).reshape((a1, a0) if operand.per is Per.SLICE else (a1, r, a0))


def _check_kept(tensors: Mapping[str, torch.Tensor], op: Op, inputs: Arrays) -> None:
    for operand in op.inputs:
        if operand.role is Role.IN and operand.name in tensors:
            kept = array_of(tensors[operand.name]).tobytes() == inputs[operand.name].tobytes()
            assert kept, f"[stray-access] {operand.name} was overwritten"


def execute(module: ModuleType, device: str, view: View | None, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
    op, view = op_of(spec), _placed(spec, inputs, view)
    tensors = {each.name: _operand(each, inputs[each.name], device, view, each == op.inputs[0]) for each in op.inputs}
    results = call(module, spec, pair, tensors | _scalars(spec, inputs), view.dim if view else 1)
    _check_kept(tensors, op, inputs)
    for operand in op.results:
        whole = operand.role is Role.IN_PLACE or results[operand.name].is_contiguous()
        assert whole, f"[wrong-shape] {operand.name} is not contiguous"
    return {operand.name: _as_array(operand, results[operand.name], view) for operand in op.results}


def incoming_of(spec: Spec) -> list[Operand]:
    """The backward's inputs that are the gradients of the forward's results."""
    named = {operand.name.replace("d_", "d", 1): operand for operand in op_of(spec, backward=True).inputs}
    return [named[f"d{result.name}"] for result in op_of(spec).results]


def gradient(module: ModuleType, device: str, view: View | None, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
    op, backward, view = op_of(spec), op_of(spec, backward=True), _placed(spec, inputs, view)
    tensors, incoming = (
        {each.name: _operand(each, inputs[each.name], device, view, each == backward.inputs[0]) for each in operands}
        for operands in (op.inputs, incoming_of(spec))
    )
    x = tensors["x"].requires_grad_()
    results = call(module, spec, pair, tensors | _scalars(spec, inputs), view.dim if view else 1)
    (dx,) = torch.autograd.grad([*results.values()], x, [*incoming.values()])
    _check_kept(tensors | incoming, backward, inputs)
    return {each.name: _as_array(each, results.get(each.name, dx), view) for each in (*op.results, *backward.outputs)}
