"""Facts about the types of operands, with no NumPy: generating must start quickly."""

import math
import struct
from enum import Enum


class DType(str, Enum):
    FP32 = "fp32"
    FP16 = "fp16"
    BF16 = "bf16"

    def __str__(self) -> str:
        return self.value

    @property
    def size(self) -> int:
        """Bytes in one element."""
        return 4 if self is DType.FP32 else 2

    @property
    def code(self) -> int:
        """The value of `CaseShape::dtypeCode`."""
        return list(DType).index(self)

    @property
    def long_name(self) -> str:
        """The name that NumPy and PyTorch use."""
        return {DType.FP32: "float32", DType.FP16: "float16", DType.BF16: "bfloat16"}[self]

    @property
    def lowest(self) -> float:
        """The most negative finite value."""
        return self.from_bits(self.to_bits(-math.inf) - 1)

    def from_bits(self, bits: int) -> float:
        packed = bits << 16 if self is DType.BF16 else bits
        layout, size = ("<e", 2) if self is DType.FP16 else ("<f", 4)
        return float(struct.unpack(layout, packed.to_bytes(size, "little"))[0])

    def to_bits(self, value: float) -> int:
        """The pattern of the nearest value, ties to even. Like a cast, it overflows to infinity."""
        try:
            bits = int.from_bytes(struct.pack("<e" if self is DType.FP16 else "<f", value), "little")
        except OverflowError:
            return self.to_bits(math.copysign(math.inf, value))
        return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 if self is DType.BF16 else bits

    def round(self, value: float) -> float:
        return self.from_bits(self.to_bits(value))


class Exact(str, Enum):
    """The types of indices and of masks."""

    INT64 = "int64"
    BOOL = "bool"

    def __str__(self) -> str:
        return self.value

    @property
    def size(self) -> int:
        return 8 if self is Exact.INT64 else 1

    @property
    def long_name(self) -> str:
        return self.value
