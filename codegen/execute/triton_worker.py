"""The process that imports torch and a generated Triton module. It answers pickled requests on its standard streams.

Triton chooses between interpreting and compiling when it is imported, which is not ours to decide in a user's process.
"""

import importlib.util
import os
import pickle
import sys
import traceback
import warnings
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch

from codegen.dtypes import DType
from codegen.execute.arrays import Array, numpy_type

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


def _array(tensor: torch.Tensor, dtype: DType) -> Array:
    return np.asarray(tensor.cpu().view(getattr(torch, f"int{8 * dtype.size}")).numpy().view(numpy_type(dtype)))


def where() -> str:
    return torch.cuda.get_device_name() if DEVICE == "cuda" else "Triton's interpreter"


def softmax(path: str, op: str, x: Array, dtype: DType) -> Array:
    return _array(getattr(_module(path), op)(_tensor(x), 1, TORCH_TYPES[dtype]), dtype)


def gradient(path: str, op: str, x: Array, source: DType, dtype: DType, dy: Array) -> Array:
    leaf = _tensor(x).requires_grad_()
    getattr(_module(path), op)(leaf, 1, TORCH_TYPES[dtype]).backward(_tensor(dy))
    assert leaf.grad is not None
    return _array(leaf.grad, source)


def adjust(path: str, res: Array, dtype: DType, maxima: Array) -> tuple[Array, bool]:
    tensor = _tensor(res)
    matched = _module(path).adjust_softmax_res(tensor, _tensor(maxima))
    return _array(tensor, dtype), bool(matched)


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


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a kernel prints must not reach the answers
    warnings.simplefilter("ignore")  # NumPy's when the interpreter meets inf or NaN, and Triton's to its own users
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        name, arguments = pickle.load(requests)
        try:
            answer = "ok", globals()[name](*arguments)
        except ValueError as error:
            answer = "refused", str(error)
        except Exception as error:
            answer = "failed", "".join(traceback.format_exception_only(error)).strip()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    if sys.argv[1] == "run" and DEVICE == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
    elif sys.argv[1] == "compile":
        os.environ.pop("TRITON_INTERPRET", None)
    _serve()
