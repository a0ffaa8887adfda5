"""How a PyTorch module is handed its tensors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from codegen.arrays import Shape


class View(NamedTuple):
    """A tensor's place in its storage, in elements, and the `dim` that it is reduced along."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dim: int = 1
    offset: int = 0

    @classmethod
    def ordered(cls, sizes: Sequence[int], dim: int = 1, order: Sequence[int] | None = None) -> "View":
        """With no gaps. `order` lists the dims from the slowest in memory to the fastest, as (0, 2, 3, 1) for NHWC."""
        order = list(order or range(len(sizes)))
        strides = (math.prod(sizes[later] for later in order[order.index(d) + 1 :]) for d in range(len(sizes)))
        return cls(tuple(sizes), tuple(strides), dim)

    @property
    def shape(self) -> Shape:
        return Shape.around(self.sizes, self.dim)

    @property
    def extent(self) -> int:
        """How many elements the storage needs."""
        return self.offset + 1 + sum(max(n - 1, 0) * step for n, step in zip(self.sizes, self.strides, strict=True))
