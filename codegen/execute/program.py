"""The one call that runs any op on any target."""

from collections.abc import Mapping
from typing import Protocol

from codegen.arrays import Arrays, Shape
from codegen.chips import CHIPS
from codegen.execute.ascend import AscendProgram
from codegen.execute.triton import TritonProgram
from codegen.ops.parts import AnyPair
from codegen.spec import Spec


class Program(Protocol):
    def execute(self, pair: AnyPair, shape: Shape, inputs: Arrays) -> Arrays:
        """From the op's inputs to its outputs, by the names in its table. The inputs are left as they are.

        Raises `Refused` for a shape that the kernel turns down, `KernelFault` for a kernel that breaks, and `Trouble`
        for anything else that goes wrong.
        """


def load_program(spec: Spec, target: str, files: Mapping[str, str], only: AnyPair | None = None) -> Program:
    """A caller that needs just one pair saves time by naming it."""
    return TritonProgram(spec, files) if target == "triton" else AscendProgram(spec, CHIPS[target], files, only=only)
