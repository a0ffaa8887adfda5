"""`codegen.run`: a spec's generated source, on the user's own data."""

import numbers
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from codegen.arguments.choose import choose_target, named_pair
from codegen.arguments.files import read_sources
from codegen.arguments.keywords import check_taken, checked_scalars
from codegen.arrays import Array, Arrays, rounded
from codegen.dtypes import DType, Exact
from codegen.errors import InputError
from codegen.execute.ascend import AscendProgram, several
from codegen.execute.program import load_program
from codegen.generation import generate_target
from codegen.loading import check_is_spec
from codegen.ops import KEYWORDS, op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.softmax.calls import default_axis
from codegen.ops.table import Operand, Per, kernel_pairs
from codegen.spec import SoftmaxSpec, Spec
from codegen.spec.problems import either


def run(
    spec: Spec,
    x: ArrayLike,
    target: str | None = None,
    axis: int | None = None,
    *,
    index: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    max: ArrayLike | None = None,
    dtype: str | None = None,
    sources: str | os.PathLike[str] | None = None,
    **scalars: float | None,
) -> Any:
    """Returns the result: in x's shape for softmax and log_softmax, and without `axis` for the fused ops.

    log_prob gives a named tuple, and cross_entropy each slice's loss. For `adjust_softmax_res`, x is res, and it
    returns (res, any row matched).

    `target` defaults to the spec's first, and `axis` to the layout's R axis. `dtype` names a pair as its kernel entry
    does, such as "bf16" or "fp16_fp32"; by default the input's type picks it. `sources` is an output folder to run,
    with its edits. `scalars` are the keywords of the op's PyTorch function, such as `scale` and `ignore_index`.
    """
    check_is_spec(spec, "run")
    if not isinstance(axis, numbers.Integral | None):
        raise InputError(f"axis must be one integer, not {axis!r}")
    target, op = choose_target(spec, target), op_of(spec)
    if unknown := sorted(scalars.keys() - KEYWORDS.keys()):
        raise TypeError(f"run() got an unexpected keyword argument {unknown[0]!r}")
    keywords = {"index": index, "mask": mask, "max": max}
    given: dict[str, Any] = {name: value for name, value in keywords.items() if value is not None}
    for name in given:
        check_taken(spec, name)
    checked = checked_scalars(spec, scalars)
    arrays = _operands(spec, given | {op.inputs[0].name: x})
    pair = _closest_pair(spec, arrays) if dtype is None else named_pair(spec.dtypes, dtype)
    pair = _for_the_mask(spec, pair, arrays.get("mask"))
    typed = dict(arrays)
    for operand in op.inputs:
        if operand.name in arrays and isinstance(own := operand.dtype(pair), DType):
            typed[operand.name] = rounded(arrays[operand.name], own)
    call = calls_of(spec).prepare(spec, pair, typed | checked, axis)
    files = generate_target(spec, target) if sources is None else read_sources(spec, target, Path(sources))
    program = load_program(spec, target, files, only=pair)
    if isinstance(program, AscendProgram) and "index" in call.inputs and call.inputs["index"].ndim == 3:
        result = call.result(several.execute(program, pair, call.shape, call.inputs))
    else:
        result = call.result(program.execute(pair, call.shape, call.inputs))
    if isinstance(spec, SoftmaxSpec):
        _check_rounding(spec, arrays, typed, result, axis)
    return result


def _check_rounding(spec: SoftmaxSpec, given: Arrays, typed: Arrays, result: Any, axis: int | None) -> None:
    """Refuses a result that a value spoilt by overflowing. One that does no harm, such as a padding of -1e9, may."""
    x, first = np.atleast_1d(given["x"]), np.asarray(result[0] if isinstance(result, tuple) else result)
    axis = default_axis(spec, given["x"].ndim) if axis is None else axis
    if spec.is_fused and first.ndim < x.ndim:
        spoilt = np.expand_dims(~np.isfinite(first), axis)
    elif spec.is_fused:  # with several indices for each slice
        spoilt = ~np.isfinite(first).all(axis, keepdims=True)
    else:
        spoilt = np.isnan(first).reshape(x.shape).any(axis, keepdims=True)
    spoilt = spoilt & (x < np.inf).all(axis, keepdims=True)  # any other slice was NaN before it was rounded
    for name in sorted(typed.keys() & {"x", "mask"}, reverse=True):
        array = typed[name]
        overflows = np.isfinite(given[name]) & np.isinf(array) & spoilt
        if overflows.any():
            values = np.broadcast_to(given[name], x.shape)
            place = np.unravel_index(np.where(overflows, values, -np.inf).argmax(), x.shape)
            own = [int(i % size) for i, size in zip(place[x.ndim - array.ndim :], array.shape, strict=True)]
            raise InputError(
                f"{name}{own} is {float(values[place]):g}, which is infinite in {array.dtype.name} and spoils the "
                "result of its slice; use a wider type in `dtypes`, or smaller values"
            )


def _operands(spec: Spec, given: dict[str, Any]) -> Arrays:
    """Only a mask may be left out, as in PyTorch."""
    first, *others = op_of(spec).inputs
    for operand in others:
        if operand.name not in given and operand.per is not Per.BROADCAST:
            raise InputError(f"{spec.op} takes {first.name} and also `{operand.name}`, or --{operand.name}")
    return {
        each.name: _array(spec, each, given[each.name], each.name if others else "the input")
        for each in (first, *others)
        if each.name in given
    }


def _array(spec: Spec, operand: Operand, values: ArrayLike, title: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{title} is no array: {error}") from None
    if operand.typed_by is Exact.INT64:
        if array.size and not (array.dtype.kind in "iu" and array.max() < 2**63):
            raise InputError(f"{title} has type {array.dtype}; it must hold integers that fit int64")
        return array.astype(np.int64)
    if operand.typed_by is Exact.BOOL:
        if array.dtype != bool:
            raise InputError(f"{title} has type {array.dtype}, not bool; convert it, or for floats use `mask: add`")
        return array
    if not np.issubdtype(array.dtype, np.floating) and array.dtype.name != DType.BF16.long_name:
        # As floats, a mask of 0 and 1 would be added to x, and would hide nothing.
        is_mask = operand.per is Per.BROADCAST
        advice = "for a mask of 0 and 1, use `mask: keep` or `mask: drop`" if is_mask else "convert it with astype"
        raise InputError(f"{title} has type {array.dtype}, not a real floating-point type; {advice}")
    return array


def _for_the_mask(spec: Spec, pair: AnyPair, mask: Array | None) -> AnyPair:
    """An added mask of any other type than the input's is passed in fp32, so that it keeps its values."""
    if mask is None or mask.dtype.name == dict(pair)["input"].long_name:
        return pair
    return [each for each in kernel_pairs(spec) if dict(pair).items() <= dict(each).items()][-1]


def _closest_pair(spec: Spec, arrays: Arrays) -> AnyPair:
    """An added mask has no say."""
    pairs: list[AnyPair] = list(spec.dtypes)
    for operand in op_of(spec).inputs:
        if operand.per is not Per.BROADCAST and not isinstance(operand.typed_by, Exact):
            closest = _closest(arrays[operand.name].dtype, [DType(operand.dtype(pair)) for pair in pairs])
            pairs = [pair for pair in pairs if operand.dtype(pair) is closest]
    return pairs[0]


def _closest(given: np.dtype[Any], offered: list[DType]) -> DType:
    """The only type on offer, or the array's own. Wider floats count as fp32."""
    own = next((dtype for dtype in DType if dtype.long_name == given.name), DType.FP32)
    if own not in offered and len(set(offered)) > 1:
        raise InputError(
            f"the spec takes {either(offered)}, not {given.name}; convert the input, or choose with --dtype"
        )
    return own if own in offered else offered[0]
