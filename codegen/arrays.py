"""NumPy's side of the dtypes, and shapes seen as [A1, R, A0]."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegen.dtypes import DType, Exact
from codegen.errors import InputError

Array = NDArray[Any]
Arrays = dict[str, Array]  # by the name of their operand


def numpy_type(dtype: DType | Exact) -> np.dtype[Any]:
    if dtype is DType.BF16:
        import ml_dtypes  # noqa: F401  # teaches NumPy the name, but takes longer to import than most runs take
    return np.dtype(dtype.long_name)


class Shape(NamedTuple):
    a1: int
    r: int
    a0: int

    @classmethod
    def around(cls, sizes: Sequence[int], axis: int) -> "Shape":
        """The three dims of a tensor of any rank that is reduced along `axis`."""
        sizes = tuple(sizes) or (1,)
        if not -len(sizes) <= axis < len(sizes):
            raise InputError(f"axis {axis} is out of range for a tensor of shape {list(sizes)}")
        axis %= len(sizes)
        return cls(math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :]))

    def __str__(self) -> str:
        return str(list(self))

    @property
    def size(self) -> int:
        return self.a1 * self.r * self.a0


def rounded(values: Array, dtype: DType) -> Array:
    """Like a cast on the device, this overflows to infinity without a word."""
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(numpy_type(dtype), order="C", copy=False)
