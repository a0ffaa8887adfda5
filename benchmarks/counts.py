"""The shapes of shapes.csv on an Ascend chip: the predicted time, beside the CPU model's counts and the vendor's."""

from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks.shapes import ROOT, Case, cases
from benchmarks.tables import markdown
from codegen import load_spec
from codegen.arguments.choose import named_pair
from codegen.arrays import Shape
from codegen.chips import ASCEND950, Chip
from codegen.explain.measure import Figures, Meter
from codegen.spec import SoftmaxSpec


def shipped(stem: str) -> SoftmaxSpec:
    spec = load_spec(ROOT / "specs" / f"{stem}.yaml")
    assert isinstance(spec, SoftmaxSpec)
    return spec


def ascend(chip: Chip, files: Mapping[str, str] | None = None) -> dict[Case, Figures]:
    meter = Meter(shipped("auto"), chip, files)
    return {case: meter.measure(named_pair(meter.spec.dtypes, case.dtype), Shape(*case.shape)) for case in cases()}


def ascend_table(chip: Chip, results: dict[Case, Figures]) -> str:
    columns = {
        "predicted us": ([figures.predicted_us for figures in results.values()], 1),
        "bytes / floor": ([figures.bytes_over_floor for figures in results.values()], 2),
        "vendor's bytes": ([case.vendor_bytes_over_floor for case in results], 2),
        "cycles per 64": ([figures.cycles_per_64 for figures in results.values()], 1),
        "vendor's cycles": ([case.vendor_cycles_per_64 for case in results], 1),
    }
    if chip is not ASCEND950:  # the vendor's counts are those of its kernels for the 950
        del columns["vendor's bytes"], columns["vendor's cycles"]
    rows: list[list[object]] = [
        [
            case.label,
            f.kernel,
            f.cores,
            f"{f.reads:.2f}",
            f.limited_by,
            *(f"{values[i]:.{digits}f}" for values, digits in columns.values()),
        ]
        for i, (case, f) in enumerate(results.items())
    ]
    means = [f"**{geometric_mean(values):.{digits}f}**" for values, digits in columns.values()]
    return markdown(
        ["shape", "kernel", "cores", "reads", "limited by", *columns],
        [*rows, ["**geometric mean**", "", "", "", "", *means]],
    )
