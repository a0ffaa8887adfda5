"""Leaves out work of Triton's interpreter that changes no result. It is most of the interpreter's time.

This changes Triton for the whole process, which then can no longer compile.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.semantic import TritonSemantic
from triton.runtime import interpreter


def make_quick() -> None:
    builder = interpreter.interpreter_builder  # its overflow checks are computed, and then used only in debug mode
    builder.options = replace(builder.options, sanitize_overflow=False)
    _patch_the_language_once()
    _remember_types()
    _remember_operands()


class _Kept:
    def restore(self) -> None:
        """The language stays as the interpreter needs it."""


def _patch_the_language_once() -> None:
    """The interpreter patches it anew for each launch, and for each call inside a kernel."""
    patch, patched = interpreter._patch_lang, {}

    def patch_once(function: Any) -> _Kept:
        if id(function.__globals__) not in patched:
            patch(function)
            patched[id(function.__globals__)] = function  # so that the id is not used again
        return _Kept()

    interpreter._patch_lang = patch_once


def _remember_types() -> None:
    """Each operation makes several types and tensors, and each of those works out its shape and its name."""
    make_type, make_tensor, numpy_type = tl.block_type.__init__, tl.tensor.__init__, interpreter._get_np_dtype
    types: dict[object, dict[str, Any]] = {}
    tensors: dict[str, dict[str, Any]] = {}
    numpy_types: dict[str, Any] = {}

    def block_type(self: Any, element: Any, shape: Any) -> None:
        key = element.name, *[getattr(size, "value", size) for size in shape]
        if key not in types:
            make_type(self, element, shape)
            types[key] = vars(self).copy()
        vars(self).update(types[key])

    def tensor(self: Any, handle: Any, type: Any) -> None:
        if type.name not in tensors:
            make_tensor(self, None, type)
            tensors[type.name] = vars(self).copy()
        vars(self).update(tensors[type.name], handle=handle)

    def known_numpy_type(type: Any) -> Any:
        if type.name not in numpy_types:
            numpy_types[type.name] = numpy_type(type)
        return numpy_types[type.name]

    tl.block_type.__init__, tl.tensor.__init__, interpreter._get_np_dtype = block_type, tensor, known_numpy_type


def _remember_operands() -> None:
    """What a binary operation converts and broadcasts its operands to follows from their types, or a number's value."""
    prepare, make_tensor, make_handle = TritonSemantic.binary_op_type_checking_impl, tl.tensor, interpreter.TensorHandle
    known: dict[object, list[tuple[Any, Any]]] = {}

    def kind(operand: Any) -> object:
        return operand.type.name if type(operand) is make_tensor else (type(operand), repr(operand))

    def again(semantic: Any, operand: Any, first: Any) -> Any:
        """`first` is what an operand of this kind became the first time."""
        if type(operand) is not make_tensor:
            return make_tensor(make_handle(first.handle.data, first.handle.dtype), first.type)
        if operand.dtype.name != first.dtype.name:
            operand = semantic.cast(operand, first.dtype)
        if operand.type.name == first.type.name:
            return operand
        data = np.empty_like(first.handle.data, order="C")
        data[...] = operand.handle.data
        return make_tensor(make_handle(data, operand.handle.dtype), first.type)

    def prepared(semantic: Any, lhs: Any, rhs: Any, *flags: bool, **named: bool) -> Any:
        key = kind(lhs), kind(rhs), flags, *named.items()
        if key not in known:
            known[key] = prepare(semantic, lhs, rhs, *flags, **named)
            return known[key]
        return again(semantic, lhs, known[key][0]), again(semantic, rhs, known[key][1])

    TritonSemantic.binary_op_type_checking_impl = prepared
