"""The constants of `adjust` in Ascend C, whose values may differ between a spec's dtypes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from codegen.dtypes import DType
from codegen.ops.softmax.adjust import mask_maxima
from codegen.spec import SoftmaxSpec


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
    mask_sources: list[Constant]


def adjust_constants(spec: SoftmaxSpec) -> AdjustConstants | None:
    if not spec.adjust:
        return None
    sources = _numbered("ADJUST_FROM", {pair.input: spec.adjust.values(pair.input) for pair in spec.dtypes})
    fills = {pair.output: spec.adjust.fill(pair.output) for pair in spec.dtypes}
    return AdjustConstants(sources, _constant("ADJUST_TO", fills), _numbered("MASKED_OUT", mask_maxima(spec)))


def _numbered(name: str, lists: Mapping[DType, Sequence[float]]) -> list[Constant]:
    """A type that has fewer values than another repeats some."""
    count = max(map(len, lists.values()))
    return [
        _constant(
            f"{name}_{index}" if count > 1 else name,
            {dtype: values[index % len(values)] for dtype, values in lists.items()},
        )
        for index in range(count)
    ]


def _constant(name: str, values: Mapping[DType, float]) -> Constant:
    *others, (_, default) = ((dtype, _literal(values[dtype])) for dtype in DType if dtype in values)
    tests = {DType.FP32: "IS_FLOAT", DType.FP16: "IS_HALF"}
    return Constant(name, tuple((tests[dtype], text) for dtype, text in others if text != default), default)


def _literal(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "INF", -math.inf: "-INF"}.get(value, '__builtin_nanf("")')
    digits = next(count for count in range(5, 10) if DType.FP32.round(float(f"{value:.{count}g}")) == value)
    return "LOWEST" if value == DType.FP32.lowest else f"{float(f'{value:.{digits}g}')}f"
