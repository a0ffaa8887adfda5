"""The names that generated Ascend C gives its users. They are promises."""

from dataclasses import dataclass

from codegen.dtypes import DType
from codegen.spec import AdjustPair, Pair, SoftmaxSpec, Spec

C_TYPES = {DType.FP32: "float", DType.FP16: "half", DType.BF16: "bfloat16_t"}


@dataclass(frozen=True)
class Kernel:
    class_name: str
    tiling_function: str
    header: str

    @property
    def tiling_struct(self) -> str:
        return f"{self.class_name}TilingData"


_KERNELS = {
    ("ARA", "online"): Kernel("SoftmaxV2ARAOnline", "TilingAraOnline", "softmax_v2_ara_online.h"),
    ("ARA", "full_load"): Kernel("SoftmaxV2ARA", "TilingAraFullLoad", "softmax_v2_ara_full_load.h"),
    ("ARA", "recompute"): Kernel("SoftmaxV2ARARecompute", "TilingAraRecompute", "softmax_v2_ara_recompute.h"),
    ("AR", "online"): Kernel("SoftmaxV2AROnline", "TilingArOnline", "softmax_v2_ar_online.h"),
    ("AR", "full_load"): Kernel("SoftmaxV2AR", "TilingArFullLoad", "softmax_v2_ar_full_load.h"),
    ("AR", "recompute"): Kernel("SoftmaxV2ArRecompute", "TilingArRecompute", "softmax_v2_ar_recompute.h"),
}
_AUTO = Kernel("SoftmaxV2Auto", "TilingAuto", "softmax_v2_auto.h")


def kernel(spec: SoftmaxSpec) -> Kernel:
    return _AUTO if spec.algorithm == "auto" else _KERNELS[spec.layout, spec.algorithm]


def entry(spec: Spec, pair: Pair | AdjustPair) -> str:
    """The kernel entry of one dtype pair. It is defined in `<entry>.asc`."""
    return f"{spec.name}_{pair.suffix}"


def namespace(spec: Spec) -> str:
    """An inline namespace that keeps one spec's classes and functions apart from another's at link time.

    Two specs can share a program only if their entries differ, so an entry's name is unique enough.
    """
    return f"spec_{entry(spec, spec.dtypes[0])}"
