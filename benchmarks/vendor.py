"""Our predicted time against the measured time of CANN's own operators.

vendor-timings.csv is from Huawei's CANN Bench (commit d59d44c): microseconds of kernel time on an Ascend 950PR and a
910B2, with L2 cleared before each run. A blank means that it has no figure. No constant is fitted to these.
"""

import csv
from collections.abc import Mapping
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.shapes import ROOT
from benchmarks.tables import markdown
from codegen.arguments.choose import named_pair
from codegen.arrays import Shape
from codegen.chips import Chip
from codegen.explain.constants import TABLES, constants_of
from codegen.explain.measure import Figures, Meter


class Timing(NamedTuple):
    shape: Shape
    dtype: str
    measured_us: float


def timings(chip: Chip, op: str = "softmax") -> list[Timing]:
    column = f"{chip.target}_us"
    with (ROOT / "benchmarks" / "vendor-timings.csv").open(newline="") as file:
        return [
            Timing(Shape(int(row["a1"]), int(row["r"]), int(row["a0"])), row["dtype"], float(row[column]))
            for row in csv.DictReader(file)
            if row["op"] == op and row[column]
        ]


def predict(meter: Meter, constants: Mapping[str, float] | None = None) -> dict[Timing, Figures]:
    return {
        timing: meter.measure(named_pair(meter.spec.dtypes, timing.dtype), timing.shape, constants)
        for timing in timings(meter.chip, meter.spec.op)
    }


def _speedups(results: Mapping[Timing, Figures]) -> list[float]:
    return [timing.measured_us / figures.predicted_us for timing, figures in results.items()]


def table(results: Mapping[Timing, Figures]) -> str:
    speedups = _speedups(results)
    rows = [
        [
            f"{t.shape} {t.dtype}",
            f.kernel,
            f.cores,
            f.limited_by,
            f"{f.predicted_us:.2f}",
            t.measured_us,
            f"{ratio:.2f}",
        ]
        for (t, f), ratio in zip(results.items(), speedups, strict=True)
    ]
    return markdown(
        ["shape", "kernel", "cores", "limited by", "ours, predicted us", "vendor's, measured us", "vendor's / ours"],
        [*rows, ["**geometric mean**", "", "", "", "", "", f"**{geometric_mean(speedups):.2f}**"]],
    )


def sensitivity_table(meter: Meter, results: Mapping[Timing, Figures]) -> str:
    """The comparison again with each assumed constant doubled, and with all of them."""
    constants = constants_of(meter.chip)
    doubled = {name: 2 * it.value for name, it in TABLES[meter.chip].items() if it.origin == "assumed"}
    trials = {
        "none": results,
        **{f"`{name}`": predict(meter, constants | {name: value}) for name, value in doubled.items()},
        "**all**": predict(meter, constants | doubled),
    }
    return markdown(
        ["doubled", "vendor's / ours, geometric mean", "on our worst shape"],
        [[name, f"{geometric_mean(_speedups(it)):.2f}", f"{min(_speedups(it)):.2f}"] for name, it in trials.items()],
    )
