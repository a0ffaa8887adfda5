"""The shapes that a user types."""

import math
import re
from typing import NamedTuple

from codegen.arrays import Shape, fold
from codegen.errors import InputError
from codegen.ops.softmax.calls import check_last_axis
from codegen.spec import SoftmaxSpec, Spec


class Typed(NamedTuple):
    sizes: tuple[int, ...]
    axis: int

    @property
    def shape(self) -> Shape:
        return fold(self.sizes, self.axis)


def parse_sizes(text: str, option: str = "--shape") -> tuple[int, ...]:
    words = re.split(r"\s*[,xX]\s*|\s+", text.strip("[](), "))
    if not all(re.fullmatch(r"[0-9]{1,15}", word) and int(word) for word in words):
        raise InputError(f"{option} takes a tensor's sizes, each at least 1, such as 4,2049,256; not {text!r}")
    sizes = [int(word) for word in words]
    if math.prod(sizes) > 2**48:
        raise InputError(f"{sizes} has over 2^48 elements, which no device holds")
    return tuple(sizes)


def parse_shape(spec: Spec, text: str, axis: int | None) -> Typed:
    """Without an axis, three sizes are A1,R,A0. Any other number of them, or any with a mask, reduces the last."""
    sizes, hides_entries = parse_sizes(text), isinstance(spec, SoftmaxSpec) and spec.hides_entries
    if axis is None:
        axis = 1 if len(sizes) == 3 and not hides_entries else -1
    fold(sizes, axis)  # refuses an axis that is out of range
    if hides_entries:
        check_last_axis(sizes, axis)
    return Typed(sizes, axis % len(sizes))
