"""The shapes of softmax's operands, and how it is called."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from codegen.arrays import Array, Arrays, Shape, numpy_type
from codegen.errors import InputError
from codegen.ops.parts import Call
from codegen.ops.softmax import ADDED_MASK, masks
from codegen.spec import Pair, SoftmaxSpec


def sizes(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> dict[str, tuple[int, ...]]:
    return dict.fromkeys(("x", "y", "dy", "dx"), tuple(shape)) | {"replaced": (shape.a1, shape.a0)}


def default_axis(spec: SoftmaxSpec, rank: int) -> int:
    return 1 if spec.layout == "ARA" and rank > 1 and not spec.hides_elements else -1


def check_last_axis(sizes: tuple[int, ...], axis: int) -> None:
    if axis not in (-1, len(sizes) - 1):
        raise InputError(f"a mask and `causal` need the last axis, not axis {axis} of {list(sizes)}; transpose x first")


def _hiding_nothing(spec: SoftmaxSpec, pair: Pair) -> Array:
    """The mask for a call that gives none."""
    return np.zeros((), numpy_type(ADDED_MASK.dtype(pair))) if spec.has_added_mask else np.asarray(spec.mask == "keep")


def prepare(spec: SoftmaxSpec, pair: Pair, arrays: Arrays, axis: int | None) -> Call:
    x = arrays["x"]
    axis = default_axis(spec, x.ndim) if axis is None else axis
    shape = Shape.around(x.shape, axis)
    if spec.hides_elements:
        check_last_axis(x.shape, axis)
        mask = arrays.get("mask", _hiding_nothing(spec, pair))
        masks.check_broadcasts(mask.shape, x.shape)
        arrays = arrays | masks.arguments(x.shape or (1,), mask if spec.mask else None)
    if not spec.rows_only:
        inputs = arrays | {"x": x.reshape(shape)}
        return Call(shape, inputs, lambda outputs: np.ascontiguousarray(outputs["y"]).reshape(x.shape))

    def from_rows(outputs: Arrays) -> Array:
        return np.ascontiguousarray(outputs["y"].reshape(shape.a1, shape.a0, shape.r).swapaxes(1, 2)).reshape(x.shape)

    rows = Shape(shape.a1 * shape.a0, shape.r, 1)  # the kernel has no A0, so it is given the slices as rows
    return Call(rows, arrays | {"x": x.reshape(shape).swapaxes(1, 2).reshape(rows)}, from_rows)


def call(function: Callable[..., Any], arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
    keywords = {name: arguments[name] for name in ("scale", "mask") if name in arguments}
    return (function(arguments["x"], dim, dtype, **keywords),)


def takes_only_rows(spec: SoftmaxSpec) -> bool:
    return spec.rows_only or spec.hides_elements


def nearest_shape(spec: SoftmaxSpec, shape: Shape) -> Shape:
    return shape._replace(a0=1) if takes_only_rows(spec) else shape


def may_refuse(spec: SoftmaxSpec) -> bool:
    return spec.algorithm == "full_load"
