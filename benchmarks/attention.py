"""Softmax with a mask or `causal` on Ascend: its predicted time, against that of our plain softmax."""

import math

from benchmarks.shapes import spec_named
from benchmarks.tables import markdown
from codegen.arguments.choose import named_pair
from codegen.arrays import Shape
from codegen.chips import CHIPS, Chip
from codegen.explain.measure import Meter
from codegen.ops.softmax import masks

# [batch, heads, queries, keys]. The mask is the same for each head.
SIZES = [(8, 32, 2048, 2048), (1, 16, 1024, 1024), (64, 12, 197, 197), (32, 32, 1, 8192), (512, 6, 49, 49)]
KINDS: dict[str, dict[str, object]] = {
    "plain": {},
    "bool mask": {"scale": True, "mask": "drop"},
    "added mask": {"scale": True, "mask": "add"},
    "causal": {"scale": True, "causal": True},
}
BACKWARD_KINDS = {kind: keys for kind, keys in KINDS.items() if kind != "added mask"}  # that one needs no mask


def predicted_us(chip: Chip, keys: dict[str, object], backward: bool) -> list[float]:
    auto = spec_named("auto")
    pair = named_pair(auto.dtypes, "bf16")
    spec = auto.model_copy(update={"dtypes": (pair,), "autograd": backward, "torch_npu": False, **keys})
    meter = Meter(spec, chip, backward=backward)
    return [
        meter.measure(
            pair, Shape(math.prod(sizes[:-1]), sizes[-1], 1), scalars=masks.layout(sizes, masks.usual_sizes(sizes))
        ).predicted_us
        for sizes in SIZES
    ]


def table(chip: Chip, backward: bool) -> str:
    kinds = BACKWARD_KINDS if backward else KINDS
    times = zip(*(predicted_us(chip, keys, backward) for keys in kinds.values()), strict=True)
    return markdown(
        ["shape", *(f"{kind}, us" for kind in kinds)],
        [
            [list(sizes), f"{plain:.1f}", *(f"{time:.1f} ({time / plain:.2f} x)" for time in others)]
            for sizes, (plain, *others) in zip(SIZES, times, strict=True)
        ],
    )


if __name__ == "__main__":
    for each in CHIPS.values():
        print(f"## {each.title}\n\n{table(each, False)}\n\nThe backward:\n\n{table(each, True)}\n", flush=True)
