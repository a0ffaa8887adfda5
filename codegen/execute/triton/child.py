"""The process that imports torch and a generated Triton module.

Triton chooses between interpreting and compiling when it is imported, which is not ours to decide in a user's process.
"""

import importlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch

from codegen.arrays import Shape
from codegen.execute.pytorch.calls import call, incoming_of, sizes_of
from codegen.execute.pytorch.child import answer, module_at, prepare
from codegen.execute.pytorch.views import View
from codegen.execute.worker import serve
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.softmax import masks
from codegen.ops.table import Operand, Per
from codegen.spec import Spec

DEVICE = "cuda" if os.environ.get("TRITON_INTERPRET") != "1" and torch.cuda.is_available() else "cpu"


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


def where() -> str:
    return torch.cuda.get_device_name() if DEVICE == "cuda" else "Triton's interpreter"


def run(
    path: str, scratch: str, constants: Mapping[str, int], view: View | None, function: str, arguments: list[Any]
) -> object:
    os.environ["TRITON_CACHE_DIR"] = scratch
    module = module_at(path)
    with _lowered(module, constants):
        try:
            return answer(module, DEVICE, view, function, arguments)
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
    reduction: str,
    options: dict[str, float],
    backward: bool,
) -> list[Any]:
    """Calls the module's function on tensors that have no memory."""
    from codegen.execute.triton.compiler import compile_launches

    os.environ["TRITON_CACHE_DIR"] = scratch
    module, op, strided = module_at(path), op_of(spec), op_of(spec, backward).inputs[0]

    def meta(operand: Operand) -> torch.Tensor:
        dtype = getattr(torch, operand.dtype(pair).long_name)
        if operand == strided:
            return torch.empty_strided(view.sizes, view.strides, dtype=dtype, device="meta")
        if operand.per is Per.BROADCAST:
            sizes = masks.usual_sizes(view.sizes) if mask is None else tuple(mask)
        elif op.reduction:
            sizes = sizes_of(operand, view)
        else:
            rows = calls_of(spec).nearest_shape(spec, Shape(view.sizes[-2], 1, 1))
            sizes = calls_of(spec).sizes(spec, pair, rows)[operand.name]
        return torch.empty(sizes, dtype=dtype, device="meta")

    tensors = {operand.name: meta(operand) for operand in op.inputs}
    arguments = tensors | options | ({} if reduction == "none" else {"reduction": reduction})
    if not backward:
        return compile_launches(lambda: call(module, spec, pair, arguments, view.dim), architecture)
    x = tensors["x"].requires_grad_()
    results = call(module, spec, pair, arguments, view.dim)
    incoming = [*map(meta, incoming_of(spec))] if reduction == "none" else [torch.empty((), device="meta")]
    return compile_launches(lambda: torch.autograd.grad([*results.values()], x, incoming), architecture)


if __name__ == "__main__":
    prepare()
    if sys.argv[1] == "compile":
        os.environ.pop("TRITON_INTERPRET", None)
        # Triton 3.4 would ask for ROCm's linker. Only the assembly is read, so nothing needs to be linked.
        os.environ["TRITON_HIP_LLD_PATH"] = "/bin/true"
    elif DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
        from codegen.execute.triton.quick import make_quick
        from codegen.execute.triton.strict import make_strict

        make_quick()
        make_strict()
    serve(where, run, compile_for)
