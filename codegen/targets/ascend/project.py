"""What makes an Ascend folder a project that builds: a launcher, a demo and a CMakeLists.txt."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from codegen.chips import ASCEND950, Chip
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.table import kernel_pairs
from codegen.rendering import render
from codegen.spec import AdjustPair, AdjustSpec, Pair, Spec
from codegen.targets.ascend import names
from codegen.targets.ascend.pairs import dtype_code


@dataclass(frozen=True)
class Entry:
    name: str
    pair: Pair | AdjustPair
    code: int

    @property
    def types(self) -> list[DType]:
        return [dtype for _, dtype in self.pair]

    @property
    def title(self) -> str:
        """Its types as part of a C++ name, as in Fp16Fp32."""
        return self.pair.suffix.title().replace("_", "")


@dataclass(frozen=True)
class Launcher:
    """One kernel as the host sees it: the forward or the backward."""

    kernel: names.Kernel
    entries: list[Entry]

    @property
    def stage(self) -> str:
        return "backward" if self.kernel.is_backward else "forward"

    @property
    def suffix(self) -> str:
        """Of its C++ functions."""
        return "Backward" if self.kernel.is_backward else ""

    @property
    def buffers(self) -> list[str]:
        """It takes a workspace even if its kernel needs none, so that callers can change the algorithm."""
        return self.kernel.sized or ["workspace"]


def launchers(spec: Spec) -> list[Launcher]:
    def entry(pair: Pair | AdjustPair, kernel: names.Kernel) -> Entry:
        return Entry(names.entry(spec, pair, kernel.is_backward), pair, dtype_code(spec, pair))

    return [
        Launcher(kernel, [entry(pair, kernel) for pair in kernel_pairs(spec, kernel.is_backward)])
        for kernel in names.kernels(spec)
    ]


def least_cann(spec: Spec, chip: Chip) -> str:
    """The oldest release that has all that the folder uses."""
    has_schedmode = any(kernel.uses_workspace for kernel in names.kernels(spec))
    return "9.1.0" if chip is ASCEND950 or has_schedmode else "9.0.0"


def _demo(spec: Spec) -> str:
    if isinstance(spec, AdjustSpec):
        return "adjust_softmax_res/demo.cpp.j2"
    return "ascend/host/demo_fused.cpp.j2" if spec.is_fused else "ascend/host/demo_softmax.cpp.j2"


def _doubles(values: Iterable[float]) -> str:
    special = {math.inf: "INFINITY", -math.inf: "-INFINITY"}
    return ", ".join(repr(value) if math.isfinite(value) else special.get(value, "NAN") for value in values)


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    header, op = names.launch_header(spec), op_of(spec)
    context = {
        "chip": chip,
        "op": op,
        "library": names.library(spec),
        "least_cann": least_cann(spec, chip),
        "launch_header": header,
        "spec_namespace": names.namespace(spec),
        "launchers": launchers(spec),
        "losses": names.losses(spec),
        "c_types": names.C_TYPES,
        "doubles": _doubles,
    }
    return {
        "CMakeLists.txt": render("ascend/host/CMakeLists.txt.j2", spec, **context),
        f"host/{header}": render("ascend/host/launch.h.j2", spec, **context),
        "host/launch.asc": render("ascend/host/launch.asc.j2", spec, **context),
        "host/demo.cpp": render(_demo(spec), spec, **context),
    }
