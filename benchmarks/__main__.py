"""Prints the tables of docs/performance.md, for specs/auto.yaml on each Ascend chip."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks import tiling, vendor
from benchmarks.shapes import spec_named
from codegen import CodegenError
from codegen.arguments.files import read_sources
from codegen.chips import CHIPS, Chip
from codegen.explain.measure import Meter


def show(chip: Chip, title: str, table: str) -> None:
    print(f"## {chip.title}: {title}\n\n{table}\n", flush=True)


def report(chip: Chip, sources: Path | None) -> None:
    spec = spec_named("auto")
    meter = Meter(spec, chip, read_sources(spec, chip.target, sources) if sources else None)
    results = vendor.predict(meter)
    show(chip, "our predicted time against the vendor's measured time", vendor.table(results))
    show(chip, "the same with assumed constants doubled", vendor.sensitivity_table(meter, results))
    show(chip, "the host tiling, measured on this CPU", tiling.table(tiling.times_us(spec, chip, meter.files)))


parser = ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--target", choices=CHIPS, help="only this chip")
parser.add_argument(
    "--sources", type=Path, metavar="DIR", help="that spec's output folder, edited or of another release"
)
arguments = parser.parse_args()
try:
    for target in [arguments.target] if arguments.target else CHIPS:
        report(CHIPS[target], arguments.sources)
except CodegenError as error:
    parser.exit(2, f"{error}\n")
