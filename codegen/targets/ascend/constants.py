"""The constants of `adjust` in Ascend C, whose values may differ between a spec's dtypes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from codegen.dtypes import DType
from codegen.spec import SoftmaxSpec
from codegen.spec.model import bits_of


@dataclass(frozen=True)
class Constant:
    """A float's value under some tests of the type, and otherwise."""

    name: str
    special: tuple[tuple[str, str], ...]
    default: str


@dataclass(frozen=True)
class AdjustConstants:
    sources: list[Constant]
    fill: Constant
    fill_bits: dict[str, int]  # in each type
    fills_nan: bool


def adjust_constants(spec: SoftmaxSpec) -> AdjustConstants | None:
    if not spec.adjust:
        return None
    maxima = {pair.input: spec.adjust.values(pair.input) for pair in spec.dtypes}
    count = max(map(len, maxima.values()))
    sources = [
        _constant(
            f"ADJUST_FROM_{index}" if count > 1 else "ADJUST_FROM",
            {dtype: values[index % len(values)] for dtype, values in maxima.items()},
        )
        for index in range(count)
    ]
    fills = {pair.output: spec.adjust.fill(pair.output) for pair in spec.dtypes}
    bits = {str(dtype): bits_of(spec.adjust.to, dtype) for dtype in DType}
    return AdjustConstants(sources, _constant("ADJUST_TO", fills), bits, math.isnan(spec.adjust.fill(DType.FP32)))


def _constant(name: str, values: Mapping[DType, float]) -> Constant:
    *others, (_, default) = ((dtype, _literal(values[dtype])) for dtype in DType if dtype in values)
    tests = {DType.FP32: "IS_FLOAT", DType.FP16: "IS_HALF"}
    return Constant(name, tuple((tests[dtype], text) for dtype, text in others if text != default), default)


def _literal(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "INF", -math.inf: "-INF"}.get(value, '__builtin_nanf("")')
    digits = next(count for count in range(5, 10) if DType.FP32.round(float(f"{value:.{count}g}")) == value)
    return "LOWEST" if value == DType.FP32.lowest else f"{float(f'{value:.{digits}g}')}f"
