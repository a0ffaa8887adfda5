"""The tensors that the Triton module is measured on: the benchmark shapes, and layouts that only PyTorch users have."""

from typing import NamedTuple

from benchmarks.shapes import SHAPES
from codegen.execute.pytorch.views import View


class GpuCase(NamedTuple):
    stored: tuple[int, ...]  # the sizes before any slicing
    dtype: str
    dim: int = 1
    layout: str = ""  # "", "channels-last", "transposed" or "[:, :-1]"

    @property
    def label(self) -> str:
        return f"{list(self.stored)} {self.dtype}" + f" {self.layout}, dim {self.dim}" * bool(self.layout)

    @property
    def view(self) -> View:
        first, second, *others = self.stored
        order = {"channels-last": (0, 2, 3, 1), "transposed": (1, 0)}.get(self.layout)
        whole = View.ordered(self.stored, self.dim, order)
        return whole._replace(sizes=(first, second - 1, *others)) if self.layout == "[:, :-1]" else whole


_SOFTMAX = [
    *(GpuCase(tuple(shape), dtype) for shape, dtype in SHAPES),
    GpuCase((4096, 50257), "bf16"),  # GPT-2's vocabulary
    GpuCase((8192, 8193), "bf16"),
    GpuCase((2048, 151936), "bf16"),  # Qwen's vocabulary
    GpuCase((16384, 197), "bf16"),
    GpuCase((32, 64, 56, 56), "fp16", 1, "channels-last"),
    GpuCase((8, 150, 128, 128), "fp16", 1, "channels-last"),
    GpuCase((32, 256, 28, 28), "fp16", 1, "channels-last"),
    GpuCase((64, 1000, 7, 7), "fp16", 1, "channels-last"),
    GpuCase((4096, 4096), "fp16", 1, "transposed"),
    GpuCase((4096, 4096), "fp16", 0, "transposed"),
    GpuCase((4, 1024, 50257), "bf16", 2, "[:, :-1]"),
    GpuCase((4, 1024, 32000), "bf16", 2, "[:, :-1]"),
]
_VOCABULARIES = [GpuCase((4096, 151936), "bf16"), GpuCase((4096, 50257), "bf16")]
_EXTREMES = [GpuCase((1048576, 2), "fp32"), GpuCase((1, 4194304), "fp32")]
_IMAGES = [GpuCase((8, 19, 512, 1024), "fp32"), GpuCase((8, 150, 128, 128), "bf16")]
_FUSED = [*_VOCABULARIES, GpuCase((32, 151936), "bf16"), GpuCase((65536, 64), "bf16"), *_EXTREMES, *_IMAGES]
_SCORES = [GpuCase((8, 32, 2048, 2048), "bf16", 3), GpuCase((64, 12, 197, 197), "bf16", 3)]
_BATCHES = [*(GpuCase((rows, 151936), "bf16") for rows in (1, 32, 4096)), GpuCase((4096, 4096), "bf16"), _IMAGES[1]]

# By the stem of a spec.
SUITES = {
    "auto": _SOFTMAX,
    "log_prob": _FUSED,
    "cross_entropy": [*_FUSED, GpuCase((8192, 32000), "bf16")],
    "logsumexp": [*_VOCABULARIES, *_EXTREMES, _IMAGES[0]],
    "attention": _SCORES,
    "masked": _SCORES[:1],
    "causal": _SCORES[:1],
    "invariant_softmax": _BATCHES,
    "invariant_log_prob": _BATCHES,
}
# Their tensor is the logits, which these functions never hold whole. Their kernels are those of the suites above.
LINEAR_SUITES = {
    "linear_cross_entropy": [*_VOCABULARIES, GpuCase((8192, 32000), "bf16")],
    "linear_log_prob": _VOCABULARIES,
}
