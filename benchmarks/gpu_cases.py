"""The tensors that the Triton module is measured on: the benchmark shapes, and layouts that only PyTorch users have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.shapes import ROOT, cases

UNSHIPPED = "python -m codegen benchmarks/specs --out build/benchmark"  # generates the modules that generated/ lacks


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


@dataclass(frozen=True)
class Suite:
    """A spec's module, and the tensors that it is measured on."""

    name: str  # the spec's stem, in specs/ or benchmarks/specs/
    op: str
    cases: list[GpuCase]
    keys: dict[str, Any] = field(default_factory=dict)  # those of the spec's keys that change the call
    plain: str = ""  # if set, the only rival is this suite's module, whose spec differs in one key

    @property
    def is_fused(self) -> bool:
        return self.op != "softmax"

    @property
    def spec(self) -> Path:
        return next(path for base in ("", "benchmarks") if (path := ROOT / base / f"specs/{self.name}.yaml").exists())

    @property
    def module(self) -> Path | None:
        folders = [ROOT / base / self.name / "triton" for base in ("generated", "build/benchmark")]
        return next((path for folder in folders for path in folder.glob("*.py")), None)


def suites() -> dict[str, Suite]:
    vocabularies = [GpuCase((4096, 151936), "bf16"), GpuCase((4096, 50257), "bf16")]
    short_rows, long_row = GpuCase((1048576, 2), "fp32"), GpuCase((1, 4194304), "fp32")
    images = [GpuCase((8, 19, 512, 1024), "fp32"), GpuCase((8, 150, 128, 128), "bf16")]
    fused = [*vocabularies, GpuCase((32, 151936), "bf16"), GpuCase((65536, 64), "bf16"), short_rows, long_row, *images]
    scores = [GpuCase((8, 32, 2048, 2048), "bf16", 3), GpuCase((64, 12, 197, 197), "bf16", 3)]
    batches = [GpuCase((rows, 151936), "bf16") for rows in (1, 32, 4096)] + [GpuCase((4096, 4096), "bf16"), images[1]]
    with_entropy = {"scale": True, "entropy": True}
    every = [
        Suite("auto", "softmax", gpu_cases()),
        Suite("log_prob", "log_prob", fused, with_entropy),
        Suite("cross_entropy", "cross_entropy", [*fused, GpuCase((8192, 32000), "bf16")]),
        Suite("logsumexp", "logsumexp", [*vocabularies, short_rows, long_row, images[0]]),
        Suite("attention", "softmax", scores, {"scale": True, "mask": "drop", "causal": True}),
        Suite("masked", "softmax", scores[:1], {"scale": True, "mask": "drop"}),
        Suite("causal", "softmax", scores[:1], {"scale": True, "causal": True}),
        Suite("invariant_softmax", "softmax", batches, plain="auto"),
        Suite("invariant_log_prob", "log_prob", batches, with_entropy, plain="log_prob"),
    ]
    return {suite.name: suite for suite in every}
