"""Softmax with a mask or `causal` on Ascend: its predicted time, against that of our plain softmax."""

import math
from statistics import geometric_mean

from benchmarks.shapes import spec_named
from benchmarks.tables import Columns
from codegen.arguments.choose import named_pair
from codegen.arrays import Shape
from codegen.explain.measure import Meter
from codegen.machines import Machine
from codegen.ops.softmax import masks

# [batch, heads, queries, keys]. The mask is the same for each head.
SHORT = [(64, 12, 197, 197), (512, 6, 49, 49)]
SIZES = [(8, 32, 2048, 2048), (1, 16, 1024, 1024), (32, 32, 1, 8192), *SHORT]
KINDS: dict[str, dict[str, object]] = {
    "bool mask": {"scale": True, "mask": "drop"},
    "added mask": {"scale": True, "mask": "add"},
    "causal": {"scale": True, "causal": True},
}


def _times_us(machine: Machine, keys: dict[str, object]) -> list[float]:
    spec = spec_named("auto")
    pair = named_pair(spec.dtypes, "bf16")
    if keys:
        spec = spec.model_copy(update={"dtypes": (pair,), "autograd": False, "torch_npu": False, **keys})
    meter, times = Meter(spec, machine.chip), []
    for sizes in SIZES:
        shape, scalars = Shape(math.prod(sizes[:-1]), sizes[-1], 1), masks.layout(sizes, masks.usual_sizes(sizes))
        times.append(meter.measure(pair, shape, machine, scalars=scalars).predicted_us)
    return times


def table(machine: Machine) -> Columns:
    times = zip(*(_times_us(machine, keys) for keys in [{}, *KINDS.values()]), strict=True)
    rows, short = {}, []
    for sizes, (plain, *others) in zip(SIZES, times, strict=True):
        rows[str(list(sizes))] = [f"{plain:.1f}", *(f"{time / plain:.2f}" for time in others)]
        short += [time / plain for time in others if sizes in SHORT]
    mean = f"{geometric_mean(short):.2f} ({len(short)}; {max(short):.2f})"
    return Columns(["plain us", *KINDS], rows, {"Short masked rows / plain softmax": mean})
