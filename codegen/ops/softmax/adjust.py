"""Which masks make `adjust` fill a row, whatever its scores are."""

import math

from codegen.dtypes import DType
from codegen.ops.softmax import ADDED_MASK
from codegen.ops.table import kernel_pairs
from codegen.spec import SoftmaxSpec
from codegen.spec.model import bits_of


def mask_maxima(spec: SoftmaxSpec) -> dict[DType, tuple[float, ...]]:
    """For each type of mask, the values that its largest visible one is compared with. That of a hidden row is -inf.

    A bool mask counts as one of 0 and -inf. Only negative values count, since a mask of 0 hides nothing.
    """
    assert spec.adjust
    found: dict[DType, list[float]] = {}
    for pair in kernel_pairs(spec):
        mask = DType(ADDED_MASK.dtype(pair))
        values = found.setdefault(mask, [-math.inf])
        for source in spec.adjust.from_ if spec.has_added_mask else ():
            is_pattern = isinstance(source, str) and source != "lowest"
            dtype = DType(dict(pair)["input"]) if is_pattern else mask
            values.append(dtype.from_bits(bits_of(source, dtype)))
    return {mask: tuple(dict.fromkeys(value for value in values if value < 0)) for mask, values in found.items()}
