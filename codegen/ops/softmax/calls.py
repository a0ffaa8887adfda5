"""The shapes of softmax's operands."""

import numpy as np

from codegen.arrays import Array, Arrays, Shape, fold
from codegen.ops.parts import Call
from codegen.spec import Pair, SoftmaxSpec


def sizes(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> dict[str, tuple[int, ...]]:
    return {"x": tuple(shape), "y": tuple(shape)}


def prepare(spec: SoftmaxSpec, pair: Pair, arrays: Arrays, axis: int | None) -> Call:
    x = arrays["x"]
    shape = fold(x.shape, axis if axis is not None else 1 if spec.layout == "ARA" and x.ndim > 1 else -1)
    if not spec.rows_only:
        return Call(shape, {"x": x.reshape(shape)}, lambda outputs: np.ascontiguousarray(outputs["y"]).reshape(x.shape))

    def from_rows(outputs: Arrays) -> Array:
        return np.ascontiguousarray(outputs["y"].reshape(shape.a1, shape.a0, shape.r).swapaxes(1, 2)).reshape(x.shape)

    rows = Shape(shape.a1 * shape.a0, shape.r, 1)  # the kernel has no A0, so it is given the slices as rows
    return Call(rows, {"x": x.reshape(shape).swapaxes(1, 2).reshape(rows)}, from_rows)


def nearest_shape(spec: SoftmaxSpec, shape: Shape) -> Shape:
    return shape._replace(a0=1) if spec.rows_only else shape


def may_refuse(spec: SoftmaxSpec) -> bool:
    return spec.algorithm == "full_load"
