"""Prints the simulator's predictions beside the vendor's published measurements."""

from argparse import ArgumentParser

from benchmarks.calibration import tables
from benchmarks.shapes import ROOT
from benchmarks.tables import renew

parser = ArgumentParser("python -m benchmarks.calibration", description=__doc__)
parser.add_argument("--write", action="store_true", help="also put the summary into docs/simulator.md")
arguments = parser.parse_args()
for name, table in tables().items():
    print(f"## {name}\n\n{table}\n")
    if arguments.write and name == "summary":
        renew(ROOT / "docs/simulator.md", name, table)
