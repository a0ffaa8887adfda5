"""The shapes of adjust_softmax_res's operands. Its [A1, R, A0] is [m, k, 1]."""

from collections.abc import Callable, Mapping
from typing import Any

from codegen.arrays import Arrays, Shape
from codegen.chips import BLOCK_BYTES
from codegen.errors import InputError
from codegen.ops.parts import Call
from codegen.spec import AdjustPair, AdjustSpec

NZ_WIDTH = 16


def sizes(spec: AdjustSpec, pair: AdjustPair, shape: Shape) -> dict[str, tuple[int, ...]]:
    m, k, _ = shape
    return {
        "res": (k // NZ_WIDTH, m, NZ_WIDTH) if spec.res_layout == "NZ" else (m, k),
        "max": (m, BLOCK_BYTES // pair.max.size) if spec.max_layout == "block" else (m,),
    }


def prepare(spec: AdjustSpec, pair: AdjustPair, arrays: Arrays, axis: int | None) -> Call:
    res, maxima = arrays["res"], arrays["max"]
    if axis is not None:
        raise InputError("adjust_softmax_res takes res and its row maxima (`max`, or --max), and no axis")
    if spec.res_layout == "NZ" and res.ndim == 3 and res.shape[2] == NZ_WIDTH:
        shape = Shape(res.shape[1], res.shape[0] * NZ_WIDTH, 1)
    elif spec.res_layout == "ND" and res.ndim == 2:
        shape = Shape(res.shape[0], res.shape[1], 1)
    else:
        layout = "[k / 16, m, 16]" if spec.res_layout == "NZ" else "[m, k]"
        raise InputError(f"res must be {layout}, not {[*res.shape]}")
    wanted = sizes(spec, pair, shape)["max"]
    if maxima.shape != wanted and (spec.max_layout, maxima.shape) != ("row", (shape.a1, 1)):
        raise InputError(f"max must be {[*wanted]} for max_layout: {spec.max_layout}, not {[*maxima.shape]}")
    return Call(shape, arrays, lambda outputs: (outputs["res"], bool(outputs["flags"].any())))


def call(function: Callable[..., Any], arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
    return arguments["res"], function(arguments["res"], arguments["max"])


def nearest_shape(spec: AdjustSpec, shape: Shape) -> Shape:
    return Shape(shape.a1, shape.r + (-shape.r % NZ_WIDTH if spec.res_layout == "NZ" else 0), 1)


def may_refuse(spec: AdjustSpec) -> bool:
    return False
