"""Our predicted time against that of a copy, and against the measured time of CANN's own operators.

vendor-timings.csv is from Huawei's CANN Bench (commit d59d44c): microseconds of kernel time on an Ascend 950PR and a
910B2, with L2 cleared before each run. A blank means that it has no figure. No constant is fitted to these.
"""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.shapes import ROOT, spec_named
from benchmarks.tables import Columns
from codegen.arguments.choose import named_pair
from codegen.arguments.files import read_sources
from codegen.arrays import Shape
from codegen.chips import ASCEND950, Chip
from codegen.explain.measure import Figures, Meter
from codegen.machines import TABLES, Machine
from codegen.socs import machine_of


class Timing(NamedTuple):
    shape: Shape
    dtype: str
    reduction: str
    measured_us: float | None
    in_doubt: bool  # it may have been measured along the last axis

    def __str__(self) -> str:
        return f"{self.shape} {self.dtype} {self.reduction}".strip()


class Result(NamedTuple):
    timing: Timing
    figures: Figures
    copy_us: float

    @property
    def over_a_copy(self) -> float:
        return self.figures.predicted_us / self.copy_us

    @property
    def speedup(self) -> float | None:
        return self.timing.measured_us and self.timing.measured_us / self.figures.predicted_us


def timings(chip: Chip, op: str = "softmax") -> list[Timing]:
    """Every row of the op, whether or not it was measured on this chip. Those with A0 = 1 come first."""
    with (ROOT / "benchmarks" / "vendor-timings.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["op"] == op]
    found = []
    for row in rows:
        shape, measured = Shape(int(row["a1"]), int(row["r"]), int(row["a0"])), row[f"{chip.target}_us"]
        in_doubt = chip is ASCEND950 and op == "softmax" and shape.a0 > 1
        found.append(Timing(shape, row["dtype"], row["reduction"], float(measured) if measured else None, in_doubt))
    return sorted(found, key=lambda timing: timing.shape.a0 > 1)


def predict(meter: Meter, machine: Machine) -> list[Result]:
    results = []
    for timing in timings(meter.chip, meter.spec.op):
        job = named_pair(meter.spec.dtypes, timing.dtype), timing.shape, machine
        results.append(Result(timing, meter.measure(*job, reduction=timing.reduction or "none"), meter.copy_us(*job)))
    return results


def _mean(ratios: Iterable[float | None], worst_is_most: bool) -> str:
    found = [ratio for ratio in ratios if ratio]
    worst = max if worst_is_most else min
    return f"{geometric_mean(found):.2f} ({len(found)}; {worst(found):.2f})" if found else ""


def _over_a_copy(results: Iterable[Result]) -> str:
    return _mean((result.over_a_copy for result in results), worst_is_most=True)


def _speedup(results: Iterable[Result], in_doubt: bool = False) -> str:
    return _mean((result.speedup for result in results if result.timing.in_doubt == in_doubt), worst_is_most=False)


def _columns(results: Sequence[Result], means: dict[str, str]) -> Columns:
    headers = ["kernel", "limited by", "us", "/ copy", "vendor's us", "/ ours"]
    rows = {}
    for it in results:
        ours = [it.figures.kernel, it.figures.limited_by, f"{it.figures.predicted_us:.1f}", f"{it.over_a_copy:.2f}"]
        theirs = [it.timing.measured_us, f"{it.speedup:.2f}" + "?" * it.timing.in_doubt] if it.speedup else ["", ""]
        rows[str(it.timing)] = [*ours, *theirs]
    return Columns(headers, rows, means)


def softmax(machine: Machine, sources: Path | None = None) -> Columns:
    spec, chip = spec_named("auto"), machine.chip
    results = predict(Meter(spec, chip, read_sources(spec, chip.target, sources) if sources else None), machine)
    means = {
        "Softmax, `auto`: ours / a copy": _over_a_copy(results),
        "Softmax, `auto`: vendor's / ours": _speedup(results),
        "The same on the 950's rows with A0 > 1": _speedup(results, in_doubt=True),
    }
    return _columns(results, means)


def online(machine: Machine) -> Columns:
    results = predict(Meter(spec_named("ara_online"), machine.chip), machine)
    columns = [result for result in results if result.timing.shape.a0 > 1]
    means = {
        "Softmax, ARA online: ours / a copy": _over_a_copy(results),
        "The same on the rows with A0 > 1": _over_a_copy(columns),
        "Softmax, ARA online: vendor's / ours": _speedup(results),
        "The same for the 950's rows with A0 > 1": _speedup(results, in_doubt=True),
    }
    return _columns(results, means).without("kernel", "limited by", "vendor's us")


def cross_entropy(machine: Machine) -> Columns:
    results = predict(Meter(spec_named("cross_entropy"), machine.chip), machine)
    means = {"Cross entropy: ours / a copy": _over_a_copy(results), "Cross entropy: vendor's / ours": _speedup(results)}
    return _columns(results, means).without("kernel", "limited by")


def backward(machine: Machine) -> Columns:
    results = predict(Meter(spec_named("auto"), machine.chip, backward=True), machine)
    means = {"Softmax's backward: ours / a copy": _over_a_copy(results)}
    return _columns(results, means).without("vendor's us", "/ ours")


def assumptions(machine: Machine) -> Columns:
    """The softmax's means again, if what we had to assume is wrong."""
    table = TABLES[machine.chip]
    doubled = {name: 2 * constant.value for name, constant in table.items() if constant.origin == "assumed"}
    trials = {"Every assumed constant doubled": machine.changed(doubled)}
    if machine.chip is ASCEND950:
        trials["The 56 cores of a 950PR_9579"] = machine_of("Ascend950PR_9579")
    meter = Meter(spec_named("auto"), machine.chip)
    found = {name: predict(meter, trial) for name, trial in trials.items()}
    rows = {name: [_over_a_copy(results), _speedup(results)] for name, results in found.items()}
    return Columns(["ours / a copy", "vendor's / ours"], rows)
