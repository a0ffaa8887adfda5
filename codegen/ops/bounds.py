"""What the ops' references share: how far a result is from the right one, as a share of its bound."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from codegen.arrays import Array, numpy_type
from codegen.dtypes import DType


@dataclass(frozen=True)
class Comparison:
    """The element that is furthest out, relative to its bound."""

    ratio: float  # its error over its bound; above 1 is a failure
    index: tuple[int, ...]
    got: float
    want: float

    @property
    def passed(self) -> bool:
        return self.ratio <= 1

    def __str__(self) -> str:
        return f"at index {list(self.index)} got {self.got:.9g}, wanted {self.want:.9g}"


def worst(ratios: Array, got: Array, want: Array) -> Comparison:
    index = tuple(map(int, np.unravel_index(np.argmax(ratios), ratios.shape)))
    return Comparison(float(ratios[index]), index, float(got[index]), float(want[index]))


def compare_exactly(got: Array, want: Array) -> Comparison:
    return worst(np.where((got == want) | (np.isnan(got) & np.isnan(want)), 0, np.inf), got, want)


def _limits(dtype: DType) -> Any:
    return ml_dtypes.finfo(numpy_type(dtype))  # type: ignore[no-untyped-call]


def largest(dtype: DType) -> float:
    return float(_limits(dtype).max)


def nearest(values: Array, dtype: DType) -> Array:
    """The float64 values rounded to the type. A cast gives the same, but is slow for fp16's subnormals."""
    step = ulp(values, dtype)
    result = np.rint(values / step) * step
    return np.where(np.abs(result) > largest(dtype), result * np.inf, result)


def ulp(values: Array, dtype: DType) -> Array:
    """One unit in the last place of each value."""
    limits = _limits(dtype)
    exponents = np.frexp(np.maximum(np.abs(values), float(limits.smallest_normal)))[1]
    return np.asarray(np.ldexp(float(limits.eps), exponents - 1))
