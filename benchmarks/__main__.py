"""Prints the tables of docs/performance.md."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks import counts
from codegen.chips import ASCEND950, CHIPS

parser = ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the 950's counts; needs matplotlib")
arguments = parser.parse_args()

for chip in CHIPS.values():
    results = counts.ascend(chip)
    print(f"## {chip.title}: counts of the CPU model\n\n{counts.ascend_table(chip, results)}\n", flush=True)
    if arguments.chart and chip is ASCEND950:
        from benchmarks.chart import draw

        draw(results, arguments.chart)
print(f"## Triton, compiled for sm_90 and not run\n\n{counts.sm90_table(counts.sm90())}")
