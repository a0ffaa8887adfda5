"""The modules in each op's package that need NumPy. They are imported by name, and only to run a kernel."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from codegen.arrays import Arrays, Shape
from codegen.spec import AdjustPair, Pair, Spec

if TYPE_CHECKING:  # it brings ml_dtypes, which takes longer to import than most runs take
    from codegen.ops.bounds import Comparison

AnyPair = Pair | AdjustPair

# An op takes each module that its own package lacks from the op that it is like.
_LIKE = {"log_softmax": "softmax", "logsumexp": "log_prob", "cross_entropy": "log_prob"}


@dataclass(frozen=True)
class Call:
    """A user's arrays, as the kernel takes them."""

    shape: Shape
    inputs: Arrays
    result: Callable[[Arrays], Any]  # from the kernel's outputs to what `codegen.run` returns


class Calls(Protocol):
    """`calls.py`: the shapes of the op's operands. An op's inputs are `Arrays`, with a scalar as one of no dims."""

    def sizes(self, spec: Spec, pair: AnyPair, shape: Shape) -> dict[str, tuple[int, ...]]:
        """The NumPy shape of each operand of the forward and the backward that follows from `shape` alone."""

    def prepare(self, spec: Spec, pair: AnyPair, arrays: Arrays, axis: int | None) -> Call:
        """Raises `InputError` for arrays that do not go together."""

    def call(self, function: Any, arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
        """Calls the op's function of a PyTorch module with tensors and numbers, and returns its results."""

    def nearest_shape(self, spec: Spec, shape: Shape) -> Shape:
        """A shape like this one that the spec's Ascend kernel is made for."""

    def may_refuse(self, spec: Spec) -> bool:
        """Whether the kernel needs a whole slice on the chip, and so refuses a long one."""


class Reference(Protocol):
    """`reference.py`: the right answer in float64, and how far from it a result may be."""

    def expected(self, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays: ...

    def compare(self, spec: Spec, pair: AnyPair, got: Arrays, want: Arrays) -> "Comparison": ...


class Gradient(Reference, Protocol):
    """`gradient.py`: the reference of the backward. Its inputs are the forward's, and these."""

    def incoming(self, spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
        """A seeded gradient for each result of the forward, in their order."""

    def saved(self, spec: Spec, pair: AnyPair, inputs: Arrays, results: Arrays | None = None) -> Arrays:
        """What the forward leaves for the backward: the reference's, unless a module's own results are given."""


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

    def varied(self, spec: Spec, pair: AnyPair, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Arrays]:
        """One or a few inputs of any shape, which between them have ordinary slices and hard ones.

        `sizes` are those of x in its own rank, which a mask and `causal` depend on.
        """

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


@cache
def _module(op: str, part: str) -> ModuleType:
    own = f"codegen.ops.{op}.{part}"
    return import_module(own) if find_spec(own) or op not in _LIKE else _module(_LIKE[op], part)


def calls_of(spec: Spec) -> Calls:
    return cast(Calls, _module(spec.op, "calls"))


def takes_shape(spec: Spec, shape: Shape) -> bool:
    """Whether the spec's Ascend kernel is made for this very shape."""
    return calls_of(spec).nearest_shape(spec, shape) == shape


def reference_of(spec: Spec, backward: bool = False) -> Reference:
    return gradient_of(spec) if backward else cast(Reference, _module(spec.op, "reference"))


def gradient_of(spec: Spec) -> Gradient:
    return cast(Gradient, _module(spec.op, "gradient"))


def cases_of(spec: Spec, backward: bool = False) -> Cases:
    cases = cast(Cases, _module(spec.op, "cases"))
    return cast(Cases, _BackwardCases(cases)) if backward else cases


class _BackwardCases:
    """The forward's cases, each with what the forward saves and with incoming gradients."""

    def __init__(self, forward: Cases) -> None:
        self.forward = forward

    def __getattr__(self, name: str) -> Any:
        return getattr(self.forward, name)

    def sample(self, spec: Spec, pair: AnyPair, shape: Shape) -> Arrays:
        return backward_inputs(spec, pair, self.forward.sample(spec, pair, shape))

    def varied(self, spec: Spec, pair: AnyPair, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Arrays]:
        return (backward_inputs(spec, pair, inputs) for inputs in self.forward.varied(spec, pair, shape, sizes))

    def sized(self, spec: Spec, pair: AnyPair, steps: Steps) -> Iterator[Case]:
        return (_backward_case(spec, pair, case) for case in self.forward.sized(spec, pair, steps))

    def hard(self, spec: Spec, pair: AnyPair, steps: Steps) -> Iterator[Case]:
        return (_backward_case(spec, pair, case) for case in self.forward.hard(spec, pair, steps))


def backward_inputs(spec: Spec, pair: AnyPair, inputs: Arrays) -> Arrays:
    gradient = gradient_of(spec)
    return inputs | gradient.saved(spec, pair, inputs) | gradient.incoming(spec, pair, inputs)


def _backward_case(spec: Spec, pair: AnyPair, case: Case) -> Case:
    return Case(case.name, case.shape, lambda: backward_inputs(spec, pair, case.inputs()))
