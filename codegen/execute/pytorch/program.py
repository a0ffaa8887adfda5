"""A PyTorch module as a program. Importing this brings no torch, since the module may run in another process."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from codegen.arrays import Arrays, Shape
from codegen.execute.pytorch.views import View
from codegen.ops import op_of
from codegen.ops.parts import AnyPair
from codegen.spec import Spec

SECONDS = 20  # of CPU time for any request, which covers what PyTorch imports on first use
SECONDS_AN_ELEMENT = 0.01  # more for each element where the caller gives no limit: a chunk may hold only one


@dataclass(frozen=True)
class Setup:
    """How one call differs from the plain one, which is on a contiguous [A1, R, A0]."""

    view: View | None = None  # of the first input: x, or for softmax's gradient dy
    constants: Mapping[str, int] = field(default_factory=dict)  # lower values for those that the module has
    seconds: float | None = None  # of CPU time on the interpreter, after which the kernel counts as never ending

    def limit(self, elements: int) -> float:
        return SECONDS + (elements * SECONDS_AN_ELEMENT if self.seconds is None else self.seconds)


PLAIN = Setup()


class ModuleProgram(ABC):
    """A spec's PyTorch module, wherever it runs."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.op = spec, op_of(spec)

    def execute(self, pair: AnyPair, shape: Shape, inputs: Arrays, setup: Setup = PLAIN) -> Arrays:
        """Returns the results, without what the forward saves. Raises `Refused` if the module refuses the shape."""
        outputs: Arrays = self._run("execute", setup, shape.size, self.spec, pair, inputs)
        return outputs

    def gradient(self, pair: AnyPair, inputs: Arrays, setup: Setup = PLAIN) -> Arrays:
        """From the forward's inputs and a gradient for each of its results, to those results and dx."""
        outputs: Arrays = self._run("gradient", setup, 2 * inputs["x"].size, self.spec, pair, inputs)
        return outputs

    def inside(self, module: str, function: str, *arguments: object) -> Any:
        """Calls `function(generated module, device, *arguments)` in the process that has torch."""
        return self._run("inside", Setup(seconds=SECONDS), 0, module, function, *arguments)

    @abstractmethod
    def _run(self, function: str, setup: Setup, elements: int, *arguments: object) -> Any:
        """Has `answer` of child.py call that function."""
