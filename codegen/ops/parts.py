"""The three modules in each op's package that need NumPy. They are imported by name, and only to run a kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from codegen.arrays import Array, Arrays, Shape
from codegen.spec import AdjustPair, Pair, Spec

if TYPE_CHECKING:  # it brings ml_dtypes, which takes longer to import than most runs take
    from codegen.ops.bounds import Comparison

AnyPair = Pair | AdjustPair


@dataclass(frozen=True)
class Call:
    """A user's arrays, as the kernel takes them."""

    shape: Shape
    inputs: Arrays
    result: Callable[[Arrays], Any]  # from the kernel's outputs to what `codegen.run` returns


class Calls(Protocol):
    """`calls.py`: the shapes of the op's operands."""

    def sizes(self, spec: Spec, pair: AnyPair, shape: Shape) -> dict[str, tuple[int, ...]]:
        """The NumPy shape of each operand that has a type."""

    def prepare(self, spec: Spec, pair: AnyPair, arrays: Arrays, axis: int | None) -> Call:
        """Raises `InputError` for arrays that do not go together."""

    def nearest_shape(self, spec: Spec, shape: Shape) -> Shape:
        """A shape like this one that the spec's Ascend kernel is made for."""

    def may_refuse(self, spec: Spec) -> bool:
        """Whether the kernel needs a whole slice on the chip, and so refuses a long one."""


class Reference(Protocol):
    """`reference.py`: the right answer in float64, and how far from it a result may be."""

    def expected(self, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays: ...

    def compare(self, spec: Spec, pair: AnyPair, got: Arrays, want: Arrays) -> "Comparison": ...


class GradientReference(Reference, Protocol):
    """The `reference.py` of an op that has a backward."""

    def compare_gradient(self, spec: Spec, pair: AnyPair, x: Array, y: Array, dy: Array, dx: Array) -> "Comparison":
        """Holds `dx` to the gradient at the kernel's own `y`."""


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    inputs: Callable[[], Arrays]  # made on demand, since a caller may want only a few cases


class Steps(NamedTuple):
    """A kernel's step along R, and along A0."""

    chunk: int
    tile: int


class Cases(Protocol):
    """`cases.py`: the inputs that `verify` runs."""

    def sample(self, spec: Spec, pair: AnyPair, shape: Shape) -> Arrays:
        """Seeded inputs of any shape, in which a misplaced element shows."""

    def varied(self, spec: Spec, pair: AnyPair, shape: Shape) -> Iterator[Arrays]:
        """One or a few inputs of any shape, which between them have ordinary slices and hard ones."""

    def steps(self, spec: Spec) -> Steps:
        """The steps that the spec asks for, or the usual ones."""

    def sized(self, spec: Spec, pair: AnyPair, steps: Steps) -> Iterator[Case]:
        """Samples of the sizes around a kernel's steps, and of those that users have."""

    def hard(self, spec: Spec, pair: AnyPair, steps: Steps) -> Iterator[Case]:
        """Values that have broken other kernels."""

    def typical_shapes(self, spec: Spec) -> list[Shape]:
        """A large shape for each of the spec's schedules."""

    def gradient_shapes(self, spec: Spec) -> dict[str, Shape]:
        """By name; none if the spec has no backward."""


def calls_of(spec: Spec) -> Calls:
    return cast(Calls, import_module(f"codegen.ops.{spec.op}.calls"))


def reference_of(spec: Spec) -> Reference:
    return cast(Reference, import_module(f"codegen.ops.{spec.op}.reference"))


def gradient_reference_of(spec: Spec) -> GradientReference:
    return cast(GradientReference, reference_of(spec))


def cases_of(spec: Spec) -> Cases:
    return cast(Cases, import_module(f"codegen.ops.{spec.op}.cases"))
