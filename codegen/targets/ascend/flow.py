"""The operands that pass through UB chunk by chunk, and how the shared templates spell them."""

from dataclasses import dataclass

from codegen.ops.table import Op, Operand, Per
from codegen.spec.problems import either
from codegen.targets.ascend.buffers import Type

_TYPES = {"input": Type.X, "output": Type.Y}
_PARAMETERS = {Type.X: "T1", Type.Y: "T2"}


@dataclass(frozen=True)
class Tensor:
    name: str
    type: Type

    @staticmethod
    def of(operand: Operand) -> "Tensor":
        return Tensor(operand.camel, _TYPES[str(operand.typed_by)])

    def __str__(self) -> str:
        return self.name

    @property
    def parameter(self) -> str:
        """Its type in a kernel class."""
        return _PARAMETERS[self.type]

    @property
    def bytes(self) -> str:
        """The size of one element in the host tiling."""
        return f"{self.type.value}Bytes"


@dataclass(frozen=True)
class Flow:
    """All inputs of a chunk have one type, and share one buffer of a queue. That is named after the first of them."""

    op: Op

    @property
    def inputs(self) -> list[Tensor]:
        return [Tensor.of(operand) for operand in self.op.inputs if operand.per is Per.ELEMENT]

    @property
    def first(self) -> Tensor:
        return self.inputs[0]

    @property
    def output(self) -> Tensor:
        (operand,) = (operand for operand in self.op.outputs if operand.per is Per.ELEMENT)
        return Tensor.of(operand)

    @property
    def read(self) -> str:
        """The inputs, in a sentence."""
        return " and ".join(map(str, self.inputs))

    @property
    def any_of_them(self) -> str:
        """The inputs and the output, if there is one, in a sentence."""
        return either(operand.camel for operand in self.op.operands if operand.per is Per.ELEMENT)

    @property
    def views(self) -> list[str]:
        """Each input within the buffer that they share."""
        return [self.first.name, *(f"{other.name.title()}After({self.first})" for other in self.inputs[1:])]
