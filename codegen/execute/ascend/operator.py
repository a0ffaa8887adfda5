"""Runs an operator project's host functions, entries and example on the CPU model, in the place of CANN's framework."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from codegen.arrays import Arrays, Shape
from codegen.chips import Chip
from codegen.dtypes import DType
from codegen.errors import KernelFault
from codegen.execute import children
from codegen.execute.ascend import SOURCE_SUFFIXES, AscendProgram, Platform
from codegen.execute.build import SECONDS, build
from codegen.ops.parts import AnyPair
from codegen.ops.table import Operand, Per
from codegen.rendering import render
from codegen.spec import SoftmaxSpec
from codegen.targets.ascend import aclnn

GE_CODES = {"fp32": 0, "fp16": 1, "int32": 3, "bf16": 27}  # ge::DataType

Sizes = tuple[int, ...]


def sources(spec: SoftmaxSpec) -> list[str]:
    """The files that are run, with all that they include."""
    return [aclnn.host_path(spec), *(each.entry_path for each in aclnn.operators(spec)), aclnn.EXAMPLE]


def build_operators(spec: SoftmaxSpec, chip: Chip, files: Mapping[str, str]) -> Path:
    """One program has the forward, the gradient and the example."""
    if missing := [name for name in sources(spec) if name not in files]:
        raise KernelFault(f"[missing-file] there is no {missing[0]}")
    texts = {name: text for name, text in files.items() if name.endswith((*SOURCE_SUFFIXES, ".cpp"))}
    for each in aclnn.operators(spec):
        texts[f"aclnn/example/aclnn_{each.entry}.h"] = ""  # the runner declares those functions
        texts[f"{each.entry_path}.includes"] = "\n".join(re.findall(r"(?m)^#\s*include.*", files[each.entry_path]))
    texts["runner.cpp"] = render("ascend/aclnn/runner.cpp.j2", spec, **aclnn.context(spec, chip))
    return build(texts, "runner.cpp", chip)


def run_example(built: Path) -> None:
    done = children.run([str(built), "example"], "", None, SECONDS)
    if done.status < 0:
        raise children.blame("the operator's example", done, SECONDS * children.PATIENCE)
    if done.status:
        raise KernelFault(f"[example] {(done.errors + done.output).strip() or f'it ended with status {done.status}'}")


@dataclass(frozen=True)
class OperatorCall:
    pair: AnyPair
    sizes: Sizes  # of x
    platform: Platform
    attributes: Mapping[str, float] = field(default_factory=dict)  # any other has its default
    inputs: Arrays = field(default_factory=dict)  # as [A1, R, A0]; without them, only an empty x is launched
    infers: bool = False  # asks only for the shapes and types of the outputs, as graph mode does
    # By the tensor's name, where they are not what the call needs:
    other_sizes: Mapping[str, Sizes] = field(default_factory=dict)
    other_types: Mapping[str, str] = field(default_factory=dict)
    strides: Mapping[str, Sizes] = field(default_factory=dict)

    @property
    def axis(self) -> int:
        return int(self.attributes.get("dim", -1)) % max(len(self.sizes), 1)

    @property
    def shape(self) -> Shape:
        return Shape.around(self.sizes or (1,), self.axis)

    def sizes_of(self, tensor: Operand) -> Sizes:
        """A tensor with a value for each slice keeps a size of 0, or an unknown one, along the axis."""
        is_per_slice = tensor.per is Per.SLICE
        return tuple(min(size, 1) if is_per_slice and i == self.axis else size for i, size in enumerate(self.sizes))

    def __str__(self) -> str:
        words = [f"{self.pair.suffix} {list(self.sizes)} on {self.platform}"]
        words += [f"{name} = {value}" for name, value in self.attributes.items()]
        words += [f"{name} of {value}" for name, value in (*self.other_sizes.items(), *self.other_types.items())]
        return ", ".join(words + [f"{name} with strides {value}" for name, value in self.strides.items()])


@dataclass(frozen=True)
class OperatorAnswer:
    cores: int
    refusal: str  # what the host function logged, if it failed
    tiling: Sequence[int] = ()  # as int64 values
    inferred: Sequence[tuple[int, list[int]]] = ()  # the type and the sizes of each output
    outputs: Arrays = field(default_factory=dict)


def call_operator(program: AscendProgram, built: Path, calls: Sequence[OperatorCall]) -> list[OperatorAnswer]:
    """Calls the forward or the gradient, as `program` is, many times in one process."""
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(number)) for number in range(1, len(calls) + 1)]
        for call, folder in zip(calls, folders, strict=True):
            if call.inputs:
                folder.mkdir()
                program.write_operands(folder, call.inputs)
        jobs = [_job(program, call) | {"folder": number} for number, call in enumerate(calls, 1)]
        answers = program.ask(jobs, Path(name), lambda index: f"in the operator's call with {calls[index]}", built)
        for call, folder, answer in zip(calls, folders, answers, strict=True):
            if call.inputs and not answer["refusal"]:
                answer["outputs"] = program.read_outputs(folder, call.pair, call.shape)
        return [OperatorAnswer(**answer) for answer in answers]


def _job(program: AscendProgram, call: OperatorCall) -> dict[str, int]:
    job = program.job(call.pair, call.shape if call.inputs else Shape(0, 0, 0), call.platform, call.inputs)
    job |= {"launches": bool(call.inputs) or 0 in call.sizes, "infers": call.infers}
    job |= {f"{scalar.name}_is_given": scalar.name in call.inputs for scalar in program.op.scalars}
    reals = {scalar.name for scalar in program.op.scalars if scalar.is_real}
    for name, value in call.attributes.items():
        job |= {name: DType.FP32.to_bits(value) if name in reals else int(value), f"{name}_is_given": 1}
    for tensor in program.op.operands:
        name, sizes = tensor.name, call.other_sizes.get(tensor.name, call.sizes_of(tensor))
        job[f"{name}_type"] = GE_CODES[call.other_types.get(name, tensor.dtype(call.pair).value)]
        for kind, values in ("size", sizes), ("stride", call.strides.get(name, ())):
            job |= {f"{name}_{kind}_count": len(values)} | {f"{name}_{kind}{i}": v for i, v in enumerate(values)}
    return job
