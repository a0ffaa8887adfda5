"""`codegen.run`: a spec's generated source, on the user's own data."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from codegen.chips import BLOCK_BYTES, CHIPS
from codegen.dtypes import DType
from codegen.errors import InputError
from codegen.execute.arrays import Array, Shape, fold, numpy_type, rounded
from codegen.execute.ascend import AscendProgram, Platform
from codegen.execute.choose import choose_target, named_pair
from codegen.execute.triton import TritonProgram
from codegen.generation import generate_target
from codegen.spec import AdjustSpec, SoftmaxSpec, Spec
from codegen.spec.problems import either

NZ_WIDTH = 16


@overload
def run(
    spec: Spec, x: ArrayLike, target: str | None = None, axis: int | None = None, *, dtype: str | None = None
) -> Array: ...
@overload
def run(
    spec: Spec, x: ArrayLike, target: str | None = None, *, max: ArrayLike, dtype: str | None = None
) -> tuple[Array, bool]: ...
def run(
    spec: Spec,
    x: ArrayLike,
    target: str | None = None,
    axis: int | None = None,
    *,
    max: ArrayLike | None = None,
    dtype: str | None = None,
) -> Array | tuple[Array, bool]:
    """Returns the result, in x's shape. For `adjust_softmax_res`, x is res, and it returns (res, any row matched).

    `target` defaults to the spec's first, and `axis` to the layout's R axis. `dtype` names a pair as its kernel entry
    does, such as "bf16" or "fp16_fp32"; by default the input's type picks it.
    """
    target = choose_target(spec, target)
    if isinstance(spec, AdjustSpec):
        if max is None or axis is not None:
            raise InputError("adjust_softmax_res takes res and its row maxima (`max`, or --max), and no axis")
        return _adjust(spec, _floats(x, "res"), _floats(max, "max"), target, dtype)
    if max is not None:
        raise InputError(f"{spec.op} takes one input; `max` is for op: adjust_softmax_res")
    return _softmax(spec, _floats(x, "the input"), target, axis, dtype)


def _floats(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if not np.issubdtype(array.dtype, np.floating) and array.dtype.name != DType.BF16.long_name:
        raise InputError(f"{name} has type {array.dtype}, not a real floating-point type; convert it with astype")
    return array


def _closest(given: np.dtype[Any], offered: list[DType]) -> DType:
    """The only type on offer, or the array's own. Wider floats count as fp32."""
    own = next((dtype for dtype in DType if dtype.long_name == given.name), DType.FP32)
    if own not in offered and len(set(offered)) > 1:
        raise InputError(
            f"the spec takes {either(offered)}, not {given.name}; convert the input, or choose with --dtype"
        )
    return own if own in offered else offered[0]


def too_long(shape: Shape, target: str) -> InputError:
    """The error for a shape that a tiling refuses, which on a whole chip only full_load does."""
    return InputError(
        f"R = {shape.r} does not fit the UB of {target} with full_load; use `algorithm: online` or `auto`"
    )


def _softmax(spec: SoftmaxSpec, x: Array, target: str, axis: int | None, dtype: str | None) -> Array:
    if dtype is None:
        source = _closest(x.dtype, [pair.input for pair in spec.dtypes])
        pair = next(pair for pair in spec.dtypes if pair.input is source)
    else:
        pair = named_pair(spec.dtypes, dtype)
    shape = fold(x.shape, axis if axis is not None else 1 if spec.layout == "ARA" and x.ndim > 1 else -1)
    folded = rounded(x, pair.input).reshape(shape)
    files = generate_target(spec, target)
    if target == "triton":
        return TritonProgram(spec, files).softmax(pair, folded).reshape(x.shape)
    if shape.size == 0:
        return np.empty(x.shape, numpy_type(pair.output))
    if spec.rows_only:  # the kernel has no A0, so it is given the slices as rows
        folded = folded.transpose(0, 2, 1).reshape(-1, shape.r, 1)
    y, _ = AscendProgram(spec, CHIPS[target], files).softmax(pair, folded, Platform.of(CHIPS[target]))
    if y is None:
        raise too_long(shape, target)
    if spec.rows_only:
        y = y.reshape(shape.a1, shape.a0, shape.r).transpose(0, 2, 1)
    return np.ascontiguousarray(y).reshape(x.shape)


def _adjust(spec: AdjustSpec, res: Array, maxima: Array, target: str, dtype: str | None) -> tuple[Array, bool]:
    if dtype is None:
        res_type = _closest(res.dtype, [pair.res for pair in spec.dtypes])
        pairs = {pair.max: pair for pair in spec.dtypes if pair.res is res_type}
        pair = pairs[_closest(maxima.dtype, list(pairs))]
    else:
        pair = named_pair(spec.dtypes, dtype)
    if spec.res_layout == "NZ" and res.ndim == 3 and res.shape[2] == NZ_WIDTH:
        shape = Shape(res.shape[1], res.shape[0] * NZ_WIDTH, 1)
    elif spec.res_layout == "ND" and res.ndim == 2:
        shape = Shape(res.shape[0], res.shape[1], 1)
    else:
        raise InputError(
            f"res must be {'[k / 16, m, 16]' if spec.res_layout == 'NZ' else '[m, k]'}, not {[*res.shape]}"
        )
    wanted = [(shape.a1, BLOCK_BYTES // pair.max.size)] if spec.max_layout == "block" else [(shape.a1,), (shape.a1, 1)]
    if maxima.shape not in wanted:
        raise InputError(f"max must be {[*wanted[0]]} for max_layout: {spec.max_layout}, not {[*maxima.shape]}")
    res, maxima = rounded(res, pair.res), rounded(maxima, pair.max)
    files = generate_target(spec, target)
    if target == "triton":
        return TritonProgram(spec, files).adjust(pair, res, maxima)
    if shape.size == 0:
        return res.copy(), False
    return AscendProgram(spec, CHIPS[target], files).adjust(pair, res, maxima, shape, Platform.of(CHIPS[target]))
