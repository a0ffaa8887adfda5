"""The tensors that `bench` times when it is given none: some of the benchmarks', for each kind of schedule."""

from typing import NamedTuple

from codegen.arrays import Shape
from codegen.ops.parts import takes_shape
from codegen.spec import AdjustSpec, Spec


class Tensor(NamedTuple):
    sizes: tuple[int, ...]
    axis: int
    dtype: str = ""  # the type that it usually has

    @property
    def shape(self) -> Shape:
        return Shape.around(self.sizes, self.axis)


_ROWS = [
    Tensor((583, 931), 1, "fp32"),
    Tensor((4096, 4096), 1, "fp16"),
    Tensor((16384, 197), 1, "fp16"),
    Tensor((65536, 64), 1, "bf16"),
    Tensor((32, 131072), 1, "bf16"),
    Tensor((1, 151936), 1, "fp32"),
]
_COLUMNS = [
    Tensor((4, 2049, 256), 1, "fp16"),
    Tensor((1, 19, 2097152), 1, "fp32"),
    Tensor((64, 16, 8400), 1, "fp16"),
    Tensor((8, 150, 16384), 1, "fp16"),
    Tensor((32, 1000, 1024), 1, "fp16"),
    Tensor((1, 131072, 64), 1, "fp16"),
]
_LOGITS = [
    Tensor((4096, 151936), 1, "bf16"),
    Tensor((4096, 50257), 1, "bf16"),
    Tensor((4096, 8192), 1, "bf16"),
    Tensor((1, 151936), 1, "fp32"),
    Tensor((1048576, 2), 1, "fp32"),
    Tensor((8, 150, 128, 128), 1, "bf16"),
]
_SCORES = [Tensor((8, 32, 2048, 2048), 3, "bf16"), Tensor((64, 12, 197, 197), 3, "bf16")]


def usual_tensors(spec: Spec) -> list[Tensor]:
    if isinstance(spec, AdjustSpec):
        return [tensor for tensor in _ROWS[:4] if takes_shape(spec, tensor.shape)]
    if spec.is_fused:
        return _LOGITS
    if spec.hides_elements:
        return _SCORES
    return _ROWS if spec.rows_only else _COLUMNS + _ROWS
