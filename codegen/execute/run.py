"""`codegen.run`: a spec's generated source, on the user's own data."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from codegen.arrays import Array, Arrays, rounded
from codegen.dtypes import DType
from codegen.errors import InputError
from codegen.execute.choose import choose_target, named_pair
from codegen.execute.program import load_program
from codegen.generation import generate_target
from codegen.ops import OPS, op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.spec import Spec
from codegen.spec.problems import either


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
    target, arrays = choose_target(spec, target), _named_inputs(spec, x, max=max)
    pair = _closest_pair(spec, arrays) if dtype is None else named_pair(spec.dtypes, dtype)
    arrays = {operand.name: rounded(arrays[operand.name], DType(operand.dtype(pair))) for operand in op_of(spec).inputs}
    call = calls_of(spec).prepare(spec, pair, arrays, axis)
    outputs = load_program(spec, target, generate_target(spec, target)).execute(pair, call.shape, call.inputs)
    result: Array | tuple[Array, bool] = call.result(outputs)
    return result


def _named_inputs(spec: Spec, x: ArrayLike, **keywords: ArrayLike | None) -> Arrays:
    """x is the op's first input. Each of the others has the keyword of its own name."""
    first, *others = (operand.name for operand in op_of(spec).inputs)
    arrays = {first: _floats(x, first if others else "the input")}
    for name, values in keywords.items():
        if values is not None and name in others:
            arrays[name] = _floats(values, name)
        elif name in others:
            raise InputError(f"{spec.op} takes {first} and also `{name}`, or --{name}")
        elif values is not None:
            owners = (op.name for op in OPS.values() if any(operand.name == name for operand in op.inputs))
            raise InputError(f"{spec.op} takes no `{name}`; that is for op: {either(owners)}")
    return arrays


def _closest_pair(spec: Spec, arrays: Arrays) -> AnyPair:
    pairs: list[AnyPair] = list(spec.dtypes)
    for operand in op_of(spec).inputs:
        closest = _closest(arrays[operand.name].dtype, [DType(operand.dtype(pair)) for pair in pairs])
        pairs = [pair for pair in pairs if operand.dtype(pair) is closest]
    return pairs[0]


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
