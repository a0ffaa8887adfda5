"""A mask and `causal` in NumPy. With either, A1 is [batch, heads, queries], and a mask has those dims or 1, and R."""

import math
from collections.abc import Sequence

import numpy as np

from codegen.arrays import Array, Arrays, Shape
from codegen.errors import InputError
from codegen.spec import SoftmaxSpec

STRIDES = ("mask_batch_stride", "mask_head_stride", "mask_query_stride")


def layout(sizes: Sequence[int], mask: Sequence[int] = ()) -> Arrays:
    """The scalars that tell a kernel of an x of these sizes, and of a mask that broadcasts to it."""
    own, (heads, queries, _) = _in_four_dims(sizes, mask), (1, 1, *sizes)[-3:]
    strides = {name: math.prod(own[dim + 1 :]) if own[dim] > 1 else 0 for dim, name in enumerate(STRIDES)}
    return {name: np.asarray(value) for name, value in {"heads": heads, "queries": queries, **strides}.items()}


def arguments(sizes: Sequence[int], mask: Array | None) -> Arrays:
    """Those scalars, and the mask. It is repeated only along R, and along a batch that it has only some dims of."""
    if mask is None:
        return layout(sizes)
    own = _in_four_dims(sizes, mask.shape)
    whole = np.broadcast_to(mask, (1, *(sizes[:-3] if own[0] != 1 else [1] * len(sizes)), *own[1:]))
    return layout(sizes, mask.shape) | {"mask": whole.reshape(own).copy()}


def _in_four_dims(sizes: Sequence[int], mask: Sequence[int]) -> tuple[int, int, int, int]:
    *batch, heads, queries, _ = 1, 1, 1, *mask
    return 1 if math.prod(batch) == 1 else math.prod(sizes[:-3]), heads, queries, sizes[-1]


def usual_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    """Of the mask that most models have: the same for each head of [..., heads, queries, R]."""
    return (*sizes[:-3], 1, *sizes[-2:]) if len(sizes) > 2 else tuple(sizes)


def check_broadcasts(mask: Sequence[int], x: Sequence[int]) -> None:
    if len(mask) > len(x) or any(own not in (1, size) for own, size in zip(mask[::-1], x[::-1], strict=False)):
        raise InputError(f"a mask of {list(mask)} does not broadcast to {list(x)}; each size must be x's, or 1")


def rows(shape: Shape, inputs: Arrays) -> tuple[int, int, int]:
    """A1 as [batch, heads, queries]."""
    heads, queries = (int(inputs.get(name, 1)) for name in ("heads", "queries"))
    return shape.a1 // max(heads * queries, 1), heads, queries


def extent(shape: Shape, inputs: Arrays) -> int:
    """How many elements of the mask its strides reach."""
    last = (
        max(size - 1, 0) * int(inputs.get(name, 0)) for size, name in zip(rows(shape, inputs), STRIDES, strict=True)
    )
    return sum(last) + shape.r


def expanded(shape: Shape, inputs: Arrays) -> Array:
    return np.broadcast_to(inputs["mask"], (*rows(shape, inputs), shape.r)).reshape(shape)


def dropped(spec: SoftmaxSpec, shape: Shape, inputs: Arrays) -> Array:
    """Which elements count as -inf, whatever x holds there."""
    found = expanded(shape, inputs) == (spec.mask == "drop") if spec.has_bool_mask else np.zeros(shape, bool)
    if spec.causal:
        queries = rows(shape, inputs)[2]
        last_seen = np.arange(shape.a1) % queries + shape.r - queries
        found = found | (np.arange(shape.r) > last_seen[:, None])[:, :, None]
    return np.asarray(found)
