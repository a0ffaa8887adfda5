"""The names that generated Ascend C gives its users. They are promises."""

import hashlib
from dataclasses import dataclass, replace

from codegen.dtypes import DType, Exact
from codegen.ops import op_of
from codegen.ops.table import Op, Operand, Per
from codegen.spec import AdjustPair, AdjustSpec, Pair, Spec
from codegen.spec.model import distinct_name

C_TYPES: dict[DType | Exact, str] = {
    DType.FP32: "float",
    DType.FP16: "half",
    DType.BF16: "bfloat16_t",
    Exact.INT64: "int64_t",
    Exact.BOOL: "uint8_t",
}
FLAG_BYTES = 32  # what each core of the standalone adjust kernel writes to say whether it matched a row

# A CMake target cannot have one of these names.
_TAKEN = {
    *("all", "clean", "help", "install", "test", "package", "demo"),
    *("platform", "register", "m", "dl", "tiling_api", "graph_base", "ascendcl"),  # libraries that the project links
    *("ALL_BUILD", "INSTALL", "PACKAGE", "RUN_TESTS", "ZERO_CHECK"),  # targets that CMake makes for some generator
    *("edit_cache", "rebuild_cache", "preinstall", "package_source"),
}


@dataclass(frozen=True)
class KernelClass:
    name: str
    header: str
    chosen_if: str = ""  # a test of `tiling`; empty for the last of an entry's classes
    uses_workspace: bool = False  # its cores share a workspace, and meet at SyncAll


@dataclass(frozen=True)
class Kernel:
    class_name: str
    tiling_function: str
    header: str = ""  # auto has one for each of its schedules
    choices: tuple[KernelClass, ...] = ()  # where the entry chooses between several classes
    op: Op = Op("", ())  # noqa: RUF009  # it is frozen
    folder: str = ""  # of its tiling and of its chip's folder, within the target's: "" or "backward/"
    is_invariant: bool = False  # the order of its sums does not depend on the batch, so no cores share a slice

    @property
    def is_backward(self) -> bool:
        return bool(self.folder)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.op.operands

    @property
    def classes(self) -> tuple[KernelClass, ...]:
        return self.choices or (KernelClass(self.class_name, self.header),)

    @property
    def uses_workspace(self) -> bool:
        return any(each.uses_workspace for each in self.classes)

    @property
    def tensors(self) -> list[Operand]:
        """The operands whose size a caller knows from the shape."""
        return [operand for operand in self.operands if operand.per is not Per.LAUNCH]

    @property
    def sized(self) -> list[str]:
        """The buffers whose size only the tiling knows. It has a field `<name>Bytes` for each."""
        names = [operand.name for operand in self.operands if operand.per is Per.LAUNCH]
        return [*names, "workspace"] if self.uses_workspace else names

    @property
    def pointers(self) -> list[str]:
        """The entry's first parameters. The op's scalars follow them, and then the tiling."""
        names = [operand.camel for operand in self.operands]
        return [*names, "workspace"] if self.uses_workspace else names

    @property
    def tiling_struct(self) -> str:
        """It lies outside the spec's namespace, so one with other fields needs another name."""
        return f"{self.class_name}{'Invariant' * self.is_invariant}TilingData"


_KERNELS = {
    ("ARA", "online"): Kernel("SoftmaxV2ARAOnline", "TilingAraOnline", "softmax_v2_ara_online.h"),
    ("ARA", "full_load"): Kernel("SoftmaxV2ARA", "TilingAraFullLoad", "softmax_v2_ara_full_load.h"),
    ("ARA", "recompute"): Kernel("SoftmaxV2ARARecompute", "TilingAraRecompute", "softmax_v2_ara_recompute.h"),
    ("AR", "online"): Kernel("SoftmaxV2AROnline", "TilingArOnline", "softmax_v2_ar_online.h"),
    ("AR", "full_load"): Kernel("SoftmaxV2AR", "TilingArFullLoad", "softmax_v2_ar_full_load.h"),
    ("AR", "recompute"): Kernel("SoftmaxV2ArRecompute", "TilingArRecompute", "softmax_v2_ar_recompute.h"),
}
_AUTO = Kernel(
    "SoftmaxV2Auto",
    "TilingAuto",
    choices=(
        KernelClass("SoftmaxV2AutoFullLoad", "softmax_v2_auto_full_load.h", chosen_if="tiling.fullLoad != 0"),
        KernelClass("SoftmaxV2AutoOnline", "softmax_v2_auto_online.h", uses_workspace=True),
    ),
)
_AUTO_BACKWARD = Kernel(
    "SoftmaxV2Backward",
    "TilingBackward",
    choices=(
        KernelClass("SoftmaxV2BackwardFullLoad", "softmax_v2_backward_full_load.h", chosen_if="tiling.fullLoad != 0"),
        KernelClass("SoftmaxV2BackwardOnline", "softmax_v2_backward_online.h", uses_workspace=True),
    ),
    folder="backward/",
)
_ADJUST = Kernel("AdjustSoftmaxRes", "TilingAdjustRes", "adjust_softmax_res.h")


def _fused(op: Op, backward: bool) -> Kernel:
    """Its one class is named after the op, as in LogProb and LogProbBackward."""
    name, header = op.name.title().replace("_", ""), f"{op.name}.h"
    only = KernelClass(name, header, uses_workspace=not backward)
    return Kernel(name, f"Tiling{name}", header, (only,), folder="backward/" if backward else "")


def kernel(spec: Spec, backward: bool = False) -> Kernel:
    op = op_of(spec, backward)
    if isinstance(spec, AdjustSpec):
        named = _ADJUST
    elif spec.is_fused:
        named = _fused(op, backward)
    elif backward:
        named = _AUTO_BACKWARD
    else:
        named = _AUTO if spec.algorithm == "auto" else _KERNELS[spec.layout, spec.algorithm]
    if spec.batch_invariant and op.reduction:
        choices = tuple(replace(each, uses_workspace=False) for each in named.choices)
        named = replace(named, choices=choices, is_invariant=True)
    return replace(named, op=op)


def kernels(spec: Spec) -> tuple[Kernel, ...]:
    """The forward, and the backward if the spec has one."""
    return (kernel(spec), kernel(spec, backward=True)) if spec.autograd else (kernel(spec),)


def entry(spec: Spec, pair: Pair | AdjustPair, backward: bool = False) -> str:
    """The kernel entry of one dtype pair. It is defined in `<entry>.asc`."""
    return f"{spec.name}_backward_{pair.suffix}" if backward else f"{spec.name}_{pair.suffix}"


def losses(spec: Spec) -> str:
    """How the entries of cross_entropy's mean or sum begin. It is empty for any other op."""
    return distinct_name(spec) if spec.op == "cross_entropy" else ""


def namespace(spec: Spec, backward: bool = False) -> str:
    """An inline namespace that keeps one spec's classes and functions apart from another's at link time.

    Two specs may have the same entries, so it is a digest of every key that shapes the code. Kernels and tilings
    add their chip to it. The launcher does not, so that one program can be given the library of either chip.
    """
    others = {"source", "source_folder", "targets", "torch_npu", "aclnn", "license_header"}
    keys = spec.model_dump(exclude=others, exclude_defaults=True, warnings=False)
    digest = hashlib.sha256(repr(keys).encode()).hexdigest()[:12]
    return f"spec_{digest}_backward" if backward else f"spec_{digest}"


def launch_header(spec: Spec) -> str:
    return f"{library(spec)}_launch.h"


def library(spec: Spec) -> str:
    """The CMake target."""
    name = distinct_name(spec)
    return f"{name}_kernels" if name in _TAKEN else name


def package(spec: Spec) -> str:
    """What a user of PyTorch imports. The Triton module has the spec's own name, so both can be installed."""
    return f"{spec.name}_npu"
