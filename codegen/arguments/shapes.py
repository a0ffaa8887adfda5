"""The shapes that a user types."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from codegen.arrays import Shape
from codegen.errors import InputError
from codegen.ops.softmax.calls import check_last_axis
from codegen.spec import Spec


class UserShape(NamedTuple):
    """A tensor of any rank, and the axis that it is reduced along."""

    sizes: tuple[int, ...]
    axis: int

    @property
    def shape(self) -> Shape:
        return Shape.around(self.sizes, self.axis)


def parse_sizes(text: str, option: str = "--shape") -> tuple[int, ...]:
    words = re.split(r"\s*[,xX]\s*|\s+", text.strip("[](), "))
    if not all(re.fullmatch(r"[0-9]{1,15}", word) and int(word) for word in words):
        raise InputError(f"{option} takes a tensor's sizes, each at least 1, such as 4,2049,256; not {text!r}")
    sizes = [int(word) for word in words]
    if math.prod(sizes) > 2**48:
        raise InputError(f"{sizes} has over 2^48 elements, which no device holds")
    return tuple(sizes)


def parse_shapes(spec: Spec, texts: Sequence[str], axis: int | None) -> list[UserShape]:
    if axis is not None and not texts:
        raise InputError("--axis says which axis of a --shape to reduce, so it needs one")
    return [_with_axis(spec, parse_sizes(text), axis) for text in texts]


def _with_axis(spec: Spec, sizes: tuple[int, ...], axis: int | None) -> UserShape:
    """Without an axis, three sizes are A1,R,A0. Any other number of them, or any with a mask, reduces the last."""
    if axis is None:
        axis = 1 if len(sizes) == 3 and not spec.hides_elements else -1
    Shape.around(sizes, axis)  # refuses an axis that is out of range
    if spec.hides_elements:
        check_last_axis(sizes, axis)
    return UserShape(sizes, axis % len(sizes))
