"""The shapes of the fused ops' operands, and how log_prob is called."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from codegen.arrays import Array, Arrays, Shape
from codegen.errors import InputError
from codegen.ops import op_of
from codegen.ops.fused import IGNORE_INDEX
from codegen.ops.parts import Call
from codegen.ops.softmax.calls import default_axis, may_refuse, nearest_shape
from codegen.ops.table import Per
from codegen.spec import Pair, SoftmaxSpec

__all__ = ["call", "may_refuse", "nearest_shape", "prepare", "sizes"]


def sizes(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> dict[str, tuple[int, ...]]:
    operands = op_of(spec).operands + op_of(spec, backward=True).operands
    return {each.name: (shape.a1, shape.a0) if each.per is Per.SLICE else tuple(shape) for each in operands}


def prepare(spec: SoftmaxSpec, pair: Pair, arrays: Arrays, axis: int | None) -> Call:
    x = arrays["x"]
    axis = default_axis(spec, x.ndim) if axis is None else axis
    shape = Shape.around(x.shape, axis)
    slices = tuple(size for dim, size in enumerate(x.shape) if dim != axis % x.ndim)
    if not shape.r and shape.a1 * shape.a0:
        raise InputError(f"axis {axis} of {list(x.shape)} is empty, so there is nothing to reduce")
    inputs = arrays | {"x": x.reshape(shape)}
    shapes = dict.fromkeys((operand.name for operand in op_of(spec).results), slices)
    if "index" in arrays:
        given = arrays["index"].shape
        has_several = spec.op == "log_prob" and len(given) == x.ndim > 0
        if tuple(size for dim, size in enumerate(given) if not has_several or dim != axis % x.ndim) != slices:
            several = ", or have x's shape but for that axis" * (spec.op == "log_prob")
            raise InputError(
                f"index must be {list(slices)}, which is x without axis {axis}{several}, not {list(given)}; "
                "if the classes are on another axis, name it with `axis`, or --axis"
            )
        _check_classes(arrays["index"], shape.r, int(arrays.get("ignore_index", IGNORE_INDEX.default)))
        inputs["index"] = arrays["index"].reshape(Shape.around(given, axis) if has_several else (shape.a1, shape.a0))
        shapes |= {"log_prob": given} if has_several else {}

    def result(outputs: Arrays) -> object:
        found = {name: outputs[name].reshape(sizes) for name, sizes in shapes.items()}
        return namedtuple("LogProb", found)(**found) if len(found) > 1 else found.popitem()[1]

    return Call(shape, inputs, result)


def _check_classes(index: Array, classes: int, ignored: int) -> None:
    bad = np.argwhere(((index < 0) | (index >= classes)) & (index != ignored))
    if len(bad):
        others = f", and so are {len(bad) - 1} more" * (len(bad) > 1)
        raise InputError(
            f"index{bad[0].tolist() or ''} is {index[tuple(bad[0])]}, which is outside [0, {classes}){others}; "
            f"to skip a slice, give it the ignore_index, {ignored}"
        )


def call(function: Callable[..., Any], arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
    return tuple(function(dim=dim, **arguments))
