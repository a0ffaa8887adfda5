"""The tensors that the Triton module is measured on: the benchmark shapes, and layouts that only PyTorch users have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.shapes import cases


@dataclass(frozen=True)
class GpuCase:
    stored: tuple[int, ...]  # the sizes before any slicing
    dtype: str
    dim: int = 1
    layout: str = ""  # "", "channels-last", "transposed" or "[:, :-1]"

    @property
    def label(self) -> str:
        return f"{list(self.stored)} {self.dtype}" + f" {self.layout}, dim {self.dim}" * bool(self.layout)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.stored[0], self.stored[1] - (self.layout == "[:, :-1]"), *self.stored[2:])

    @property
    def strides(self) -> tuple[int, ...]:
        dims = range(len(self.stored))
        order: Sequence[int] = {"channels-last": (0, *dims[2:], 1), "transposed": (1, 0)}.get(self.layout, dims)
        return tuple(math.prod(self.stored[later] for later in order[order.index(dim) + 1 :]) for dim in dims)

    @property
    def elements(self) -> int:
        return math.prod(self.sizes)

    @property
    def has_columns(self) -> bool:
        return math.prod(self.sizes[self.dim + 1 :]) > 1


def gpu_cases() -> list[GpuCase]:
    return [
        *(GpuCase(case.shape, case.dtype) for case in cases()),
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
