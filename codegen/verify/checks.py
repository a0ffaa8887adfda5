"""What the checks of every target share. A check returns its worst error, or raises `KernelFault`."""

from collections.abc import Callable
from dataclasses import dataclass

from codegen.arguments.shapes import UserShape
from codegen.arrays import Shape
from codegen.errors import KernelFault
from codegen.ops.bounds import Comparison
from codegen.ops.parts import calls_of
from codegen.spec import Spec

EMPTY_SHAPES = (Shape(10, 0, 1), Shape(0, 5, 1), Shape(2, 0, 3), Shape(2, 3, 0))
FULL_LOAD_FITS = 1024  # up to this R, every chip's UB holds a tile, so a refusal is a fault


@dataclass(frozen=True)
class Check:
    """Checks of the same name and pair share a cell of the report."""

    name: str
    shape: Shape
    pair: str
    run: Callable[[], float | None]  # the worst error over its bound, or None where the kernel may refuse and does
    work: int | None = None  # about how long it takes, in elements; None for the size of its shape

    @property
    def cost(self) -> int:
        return self.shape.size if self.work is None else self.work


def given_shape(spec: Spec, given: UserShape) -> Shape:
    """A user's own shape, as an Ascend kernel takes it. One that has no A0 is given the slices as rows."""
    a1, _, a0 = shape = given.shape
    nearest = calls_of(spec).nearest_shape(spec, shape)
    return nearest if nearest.a0 == a0 else nearest._replace(a1=a1 * a0)


def held(comparison: Comparison) -> float:
    if not comparison.passed:
        raise KernelFault(f"[wrong-value] {comparison}")
    return comparison.ratio
