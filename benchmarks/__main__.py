"""Prints the tables of docs/performance.md. A mean is geometric, and is followed by (its rows; the worst of them)."""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import attention, fused, tiling, vendor
from benchmarks.shapes import ROOT
from benchmarks.tables import Columns, renew, side_by_side
from codegen import CodegenError
from codegen.chips import CHIPS
from codegen.machines import Machine
from codegen.socs import machine_of

PARTS: dict[str, Callable[[Machine], Columns]] = {
    "softmax": vendor.softmax,
    "online": vendor.online,
    "cross_entropy": vendor.cross_entropy,
    "masks": attention.table,
    "backward": vendor.backward,
    "log_prob": fused.log_prob,
    "options": fused.options,
    "batch_invariant": fused.invariance,
    "assumptions": vendor.assumptions,
    "tiling": tiling.table,
}
USUAL = ["softmax", "online", "cross_entropy", "masks"]
ONLY_PRINTED = ["backward"]
PAGE = ROOT / "docs/performance.md"


def report(parts: dict[str, Callable[[Machine], Columns]], machines: list[Machine], write: bool) -> None:
    means: dict[Machine, dict[str, str]] = {machine: {} for machine in machines}
    for name, part in parts.items():
        found = {machine: part(machine) for machine in machines}
        table = side_by_side({machine.chip.title: columns for machine, columns in found.items()})
        print(f"## {name}\n\n{table}\n", flush=True)
        if write and name not in ONLY_PRINTED:
            renew(PAGE, name, table)
        for machine, columns in found.items():
            means[machine] |= columns.means

    summary = side_by_side(
        {
            machine.chip.title: Columns(["mean"], {row: [mean] for row, mean in own.items()})
            for machine, own in means.items()
        }
    )
    if any(means.values()):
        print(f"## summary\n\n{summary}")
    if write:
        for page in PAGE, ROOT / "README.md":
            renew(page, "summary", summary)


parser = ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: {', '.join(USUAL)}")
parser.add_argument("--sources", type=Path, metavar="DIR", help="for softmax: an edited folder of specs/auto.yaml")
scope = parser.add_mutually_exclusive_group()
scope.add_argument("--target", choices=CHIPS, help="only this chip")
scope.add_argument("--soc", metavar="NAME", help="only this SoC")
scope.add_argument("--write", action="store_true", help=f"run every part, and renew the README and docs/{PAGE.name}")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
if arguments.write and (arguments.parts or arguments.sources):
    parser.error("--write renews the whole page, so it takes no part and no --sources")
if arguments.sources and set(arguments.parts) - {"softmax"}:
    parser.error("--sources is for the part softmax alone")
chosen = {name: PARTS[name] for name in (PARTS if arguments.write else arguments.parts or USUAL)}
if arguments.sources:
    chosen = {"softmax": partial(vendor.softmax, sources=arguments.sources)}
try:
    usual = [Machine(chip) for chip in CHIPS.values() if arguments.target in (None, chip.target)]
    report(chosen, [machine_of(arguments.soc)] if arguments.soc else usual, arguments.write)
except CodegenError as error:
    parser.exit(2, f"{error}\n")
