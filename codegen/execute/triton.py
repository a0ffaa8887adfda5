"""Runs a spec's Triton module, on a GPU if there is one and otherwise on the interpreter, or compiles it."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass

from codegen.arrays import Array, Arrays, Shape
from codegen.dtypes import DType
from codegen.errors import CodegenError, KernelFault
from codegen.execute import cache
from codegen.execute.worker import Worker
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.table import Per, Role
from codegen.spec import Pair, Spec

SECONDS = 60  # of CPU time for any request, and one more for each ELEMENTS_A_SECOND
ELEMENTS_A_SECOND = 2000


@dataclass(frozen=True)
class Compiled:
    """One launch, as the compiler left it."""

    name: str
    programs: int
    tile: list[int]
    warps: int
    registers: int
    spilled_bytes: int
    load_bits: int  # of the widest access to global memory
    store_bits: int


_RUNNER = Worker("Triton's process", "codegen.execute.triton_worker", "run")
_COMPILER = Worker("Triton's compiler", "codegen.execute.triton_worker", "compile")


class TritonProgram:
    def __init__(self, spec: Spec, files: Mapping[str, str]) -> None:
        if not (importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
            raise CodegenError("the triton target needs torch and triton; install them with `pip install torch triton`")
        name = f"{spec.name}.py"
        if name not in files:
            raise KernelFault(f"[missing-file] there is no {name}")
        self.spec, self.op = spec, op_of(spec)
        self.path = str(cache.stored(name, files[name]))  # Triton reads a kernel's source from its file

    def where(self) -> str:
        return str(_RUNNER.ask("where", seconds=SECONDS))

    def execute(self, pair: AnyPair, shape: Shape, inputs: Arrays) -> Arrays:
        """Raises `Refused` if the module refuses the shape."""
        request = self.path, self.op, inputs, self._options(pair)
        outputs: Arrays = _RUNNER.ask("execute", *request, seconds=SECONDS + shape.size / ELEMENTS_A_SECOND)
        return outputs

    def gradient(self, pair: Pair, x: Array, dy: Array) -> Array:
        request = self.path, self.op, x, pair.output, dy
        dx: Array = _RUNNER.ask("gradient", *request, seconds=SECONDS + x.size / ELEMENTS_A_SECOND)
        return dx

    def compile(self, pair: AnyPair, shape: Shape, architecture: str = "sm_90") -> list[Compiled]:
        sizes = calls_of(self.spec).sizes(self.spec, pair, shape)
        tensors = [(sizes[operand.name], operand.dtype(pair)) for operand in self.op.inputs]
        return self._compile(architecture, "_forward", *tensors, *self._options(pair))

    def compile_backward(self, pair: Pair, shape: Shape, architecture: str = "sm_90") -> list[Compiled]:
        tensors = [(tuple(shape), pair.output)] * 2 + [((1,), None)] * bool(self.spec.adjust)
        return self._compile(architecture, "_backward", *tensors, 1, pair.input)

    def _options(self, pair: AnyPair) -> list[int | DType]:
        """What follows the tensors in a call: `dim` if the op reduces, and `dtype` if it makes a whole tensor."""
        made = [out.dtype(pair) for out in self.op.outputs if (out.per, out.role) == (Per.ELEMENT, Role.OUT)]
        return [1, *made] if self.op.reduction else [*made]

    def _compile(
        self, architecture: str, function: str, *arguments: tuple[object, object] | DType | int
    ) -> list[Compiled]:
        launches = _COMPILER.ask("compile_for", self.path, architecture, function, arguments, seconds=10 * SECONDS)
        return [Compiled(**launch) for launch in launches]
