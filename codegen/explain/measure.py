"""The figures of one shape on one Ascend chip: the CPU model's counts, and the time that the simulator predicts."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from codegen.arrays import Arrays, Shape
from codegen.chips import VECTOR_FLOATS, Chip
from codegen.errors import InputError, KernelFault
from codegen.execute.ascend import AscendProgram, Launch, Platform
from codegen.execute.ascend.losses import Step, job_of
from codegen.explain.simulate import RECORD, Prediction, Recording, copy_us, replay, with_marked_loops
from codegen.generation import generate_target
from codegen.machines import Machine
from codegen.ops.softmax import masks
from codegen.ops.table import Operand, Per
from codegen.spec import Pair, SoftmaxSpec
from codegen.targets.ascend import names


@dataclass(frozen=True)
class Figures(Prediction):
    kernel: str
    cores: int
    ub_bytes: int
    reads: float
    busiest_core_bytes: int
    busiest_core_vector_cycles: int
    busiest_core_copies: int
    barriers: int
    floor_bytes: float  # each operand moved once, spread evenly over all cores
    bytes_over_floor: float
    cycles_per_64: float
    workspace_bytes: int
    tiling: dict[str, int]
    ub_buffers: dict[str, int]
    reduction_us: float  # the part of predicted_us that cross_entropy's mean or sum takes


class Meter:
    """Builds a spec's sources once for each pair. Without `files` they are the ones that it generates."""

    def __init__(
        self,
        spec: SoftmaxSpec,
        chip: Chip,
        files: Mapping[str, str] | None = None,
        recording: Recording = Recording.ONLY_TIMING,
        backward: bool = False,
    ) -> None:
        self.spec, self.chip, self.recording = spec, chip, recording
        self.files = generate_target(spec, chip.target) if files is None else files
        self.backward, self.kernel = backward, names.kernel(spec, backward)
        flags = [recording.value]
        self._program = cache(partial(AscendProgram, spec, chip, with_marked_loops(self.files), flags, backward))

    def measure(
        self,
        pair: Pair,
        shape: Shape,
        machine: Machine | None = None,
        spans_a_pipe: int = 0,
        scalars: Arrays | None = None,
        reduction: str = "none",
    ) -> Figures:
        """`scalars` has the layout of a mask or of `causal`, from `masks.layout`."""
        machine = machine or Machine(self.chip)
        with tempfile.TemporaryDirectory() as folder:
            launch = self._launch(pair, shape, machine, Path(folder), scalars)
            if (counts := launch.counts) is None:
                raise self._program(pair).refusal(shape)
            prediction = replay(Path(folder, RECORD), machine.constants, spans_a_pipe)
        buffers: Counter[str] = Counter()
        for file, line, size in counts.buffers:
            buffers[self._buffer_name(file, line)] += size
        op = self.kernel.op
        floor = _bytes(op.operands, pair, shape, scalars) / machine.cores
        reduction_us = 0 if reduction == "none" else self._reduction_us(pair, shape, machine, reduction)
        return Figures(
            **vars(replace(prediction, predicted_us=prediction.predicted_us + reduction_us)),
            reduction_us=reduction_us,
            kernel=_kernel(self.spec, self.backward, launch.tiling),
            cores=launch.cores,
            ub_bytes=counts.ub_bytes,
            reads=counts.bytes_read / (shape.size * op.inputs[0].dtype(pair).size),
            busiest_core_bytes=counts.bytes,
            busiest_core_vector_cycles=counts.vector_cycles,
            busiest_core_copies=counts.copies,
            barriers=counts.barriers,
            floor_bytes=floor,
            bytes_over_floor=counts.bytes / floor,
            cycles_per_64=counts.vector_cycles / (shape.size / machine.cores / VECTOR_FLOATS),
            workspace_bytes=launch.tiling.get("workspaceBytes", 0),
            tiling=launch.tiling,
            ub_buffers=dict(buffers),
        )

    def copy_us(self, pair: Pair, shape: Shape, machine: Machine | None = None, scalars: Arrays | None = None) -> float:
        """The time of a kernel that only moves the op's operands once."""
        read, written = (_bytes(each, pair, shape, scalars) for each in (self.kernel.op.inputs, self.kernel.op.outputs))
        return copy_us(machine or Machine(self.chip), read, written)

    def _reduction_us(self, pair: Pair, shape: Shape, machine: Machine, reduction: str) -> float:
        """Each launch starts from a cold L2, though on a device the losses would still be there."""
        step = Step.REDUCE_BACKWARD if self.backward else Step.REDUCE
        job = job_of(step, shape, Platform(self.chip.ub_size, machine.cores), is_mean=reduction == "mean")
        with tempfile.TemporaryDirectory() as folder:
            (parts,) = self._program(pair).ask([job], Path(folder))[0]["tiling"]
            total = replay(Path(folder, RECORD), machine.constants).predicted_us
            if parts > 1 and not self.backward:
                self._program(pair).ask([job | {"second": 1}], Path(folder))
                total += replay(Path(folder, RECORD), machine.constants).predicted_us
        return total

    def _launch(self, pair: Pair, shape: Shape, machine: Machine, folder: Path, scalars: Arrays | None) -> Launch:
        work = shape.size // 100 + 1 if self.recording is Recording.ONLY_TIMING else None  # sets the limit for a hang
        platform = Platform(self.chip.ub_size, machine.cores, l2_size=machine.l2_bytes)
        try:
            return self._program(pair).launch(pair, shape, platform, folder, work=work, scalars=scalars)
        except KernelFault as fault:
            if str(fault).startswith("[too-long-to-time]"):
                raise InputError(f"{shape} takes this kernel too many steps to simulate; try a smaller A1") from None
            raise

    def _buffer_name(self, file: str, line: int) -> str:
        """What the line passes to InitBuffer, or else the place itself."""
        lines = self.files.get(f"{self.kernel.folder}{self.chip.folder}/{file}", "").split("\n")[line - 1 : line]
        found = re.search(r"InitBuffer\(\s*([\w.]+)", "".join(lines))
        return found[1] if found else f"{file}:{line}"


def usual_reduction(spec: SoftmaxSpec) -> str:
    """That of the PyTorch function."""
    return "mean" if spec.op == "cross_entropy" else "none"


def _bytes(operands: Iterable[Operand], pair: Pair, shape: Shape, scalars: Arrays | None) -> int:
    counts_of = {
        Per.ELEMENT: shape.size,
        Per.SLICE: shape.a1 * shape.a0,
        Per.BROADCAST: masks.extent(shape, scalars or {}),
    }
    return sum(counts_of[each.per] * each.dtype(pair).size for each in operands)


def _kernel(spec: SoftmaxSpec, backward: bool, tiling: Mapping[str, int]) -> str:
    if spec.algorithm != "auto" and not backward:
        return f"{spec.layout.lower()}_{spec.algorithm}"
    is_packed, is_split = tiling.get("packed") and not spec.hides_elements, tiling.get("parts", 1) > 1
    if spec.is_fused:
        return "packed_one_pass" if is_packed else "split_one_pass" if is_split else "one_pass"
    if tiling.get("fullLoad"):
        return "packed_full_load" if is_packed else "full_load"
    return "split_online" if is_split else "online"
