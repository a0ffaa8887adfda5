"""What makes an Ascend folder a CANN custom operator: a project that CANN builds into an aclnn package."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from codegen.chips import Chip
from codegen.dtypes import DType
from codegen.ops.table import Op, Operand
from codegen.rendering import render
from codegen.spec import Pair, SoftmaxSpec
from codegen.spec.operator_names import entry_name, operator_name
from codegen.targets.ascend import names
from codegen.targets.ascend.project import launchers

EXAMPLE = "aclnn/example/main.cpp"
_GE_TYPES = {DType.FP32: "ge::DT_FLOAT", DType.FP16: "ge::DT_FLOAT16", DType.BF16: "ge::DT_BF16"}


@dataclass(frozen=True)
class Operator:
    """One kernel as CANN sees it: the forward or the gradient."""

    spec: SoftmaxSpec
    kernel: names.Kernel

    @property
    def op(self) -> Op:
        return self.kernel.op

    @property
    def name(self) -> str:
        return operator_name(self.spec, self.kernel.is_backward)

    @property
    def entry(self) -> str:
        return entry_name(self.name)

    @property
    def entry_path(self) -> str:
        return f"aclnn/op_kernel/{self.entry}.cpp"

    @property
    def suffix(self) -> str:
        """Of its host functions."""
        return "Grad" * self.kernel.is_backward

    @property
    def of_pair(self) -> list[Operand]:
        """A tensor of a pair's input type, and one of its output type."""
        return [next(each for each in self.op.operands if each.typed_by == side) for side in ("input", "output")]

    @property
    def type_macros(self) -> list[str]:
        return [f"DTYPE_{tensor.name.upper()}" for tensor in self.of_pair]

    @property
    def has_dst_type(self) -> bool:
        """Whether a graph needs an attribute to choose the result's type, since the inputs leave a choice."""
        given = [self.op.inputs[0].dtype(pair) for pair in self.spec.dtypes]
        return len(set(given)) < len(given)

    @property
    def tiling_keys(self) -> list[str]:
        """A macro for each kernel class."""
        return [f"{each.header.removesuffix('.h').upper()}_KEY" for each in self.kernel.classes]

    @property
    def data_struct(self) -> str:
        """What the host function fills for the entry."""
        return f"{self.name}Arguments" if self.op.scalars else self.kernel.tiling_struct


def operators(spec: SoftmaxSpec) -> list[Operator]:
    return [Operator(spec, kernel) for kernel in names.kernels(spec)]


def host_path(spec: SoftmaxSpec) -> str:
    return f"aclnn/op_host/{operators(spec)[0].entry}.cpp"


def example_pair(spec: SoftmaxSpec) -> Pair:
    """fp32 if the spec has it, since that needs no conversion on the host."""
    return max(spec.dtypes, key=lambda pair: pair.input.size)


def context(spec: SoftmaxSpec, chip: Chip) -> dict[str, Any]:
    """What every template in `ascend/aclnn/` is given."""
    return {
        "chip": chip,
        "operators": operators(spec),
        "stem": operators(spec)[0].entry,
        "spec_namespace": names.namespace(spec),
        "empty_key": "SOFTMAX_V2_EMPTY_KEY",
        "c_types": names.C_TYPES,
        "ge_types": _GE_TYPES,
    }


def generate(spec: SoftmaxSpec, chip: Chip) -> dict[str, str]:
    def file(template: str, **own: object) -> str:
        return render(f"ascend/aclnn/{template}.j2", spec, **context(spec, chip), **own)

    forward = operators(spec)[0]
    pair = example_pair(spec)
    filled = spec.adjust.values(pair.input) if spec.adjust else ()
    largest = next(value for value in count(2) if value not in filled)
    return {
        "aclnn/CMakeLists.txt": file("CMakeLists.txt"),
        "aclnn/op_host/CMakeLists.txt": file("host_CMakeLists.txt"),
        host_path(spec): file("host.cpp", entries=launchers(spec)[0].entries),
        "aclnn/op_kernel/CMakeLists.txt": file("kernel_CMakeLists.txt"),
        f"aclnn/op_kernel/{forward.entry}_tiling.h": file("tiling.h"),
        **{each.entry_path: file("entry.cpp", operator=each) for each in operators(spec)},
        "aclnn/example/CMakeLists.txt": file("example_CMakeLists.txt"),
        EXAMPLE: file("example.cpp", operator=forward, pair=pair, largest=largest),
    }
