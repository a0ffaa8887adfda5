"""Why an Ascend kernel does what it does with a shape."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from codegen.arrays import Shape
from codegen.chips import CHIPS, Chip
from codegen.errors import InputError
from codegen.explain.measure import Figures, measure
from codegen.spec import Pair, SoftmaxSpec

MOST_ELEMENTS = 2**28  # the model runs every one of them
BAR_WIDTH = 60
_BAR_STYLES = (("#", "cyan"), ("=", "green"), ("+", "yellow"), ("*", "magenta"), ("%", "blue"), ("~", "red"))

_REASONS = {
    "full_load": "whole tiles fit UB twice over, so x is read once and each exp is taken once",
    "packed_full_load": "one slab would fill few lanes, so many are copied at once and computed side by side",
    "online": "a tile is too long to load whole, and sharing it between cores would save too little",
    "split_online": "there are too few tiles for the cores, or they are too long for UB, so cores share each tile",
}


def explain(spec: SoftmaxSpec, chip: Chip, pair: Pair, shape: Shape) -> dict[str, Any]:
    if shape.size > MOST_ELEMENTS:
        raise InputError(f"explain runs the kernel, so it takes at most 2^28 elements; {shape} has {shape.size}")
    if spec.rows_only and shape.a0 > 1:
        raise InputError(f"layout: AR has no A0 axis; for {shape}, use `layout: ARA` or `algorithm: auto`")
    with ThreadPoolExecutor() as pool:
        rival = None if spec.algorithm == "auto" else pool.submit(measure, spec.as_auto(pair), chip, pair, shape)
        figures = measure(spec, chip, pair, shape)
    advice = _advice(figures, rival.result()) if rival else None
    return asdict(figures) | {"why": _why(spec, figures), "advice": advice}


def _why(spec: SoftmaxSpec, figures: Figures) -> str:
    tiling = figures.tiling
    notes = [_REASONS.get(figures.kernel, f"the spec asks for `algorithm: {spec.algorithm}`")]
    if tiling.get("parts", 1) > 1:
        notes.append(f"each of {tiling['parts']} cores takes {tiling['partRLen']} of R, and they merge through memory")
    if figures.kernel in ("online", "split_online"):
        notes.append(f"{2 - figures.reads:.0%} of x stays in UB between the two passes")
    if tiling.get("rowsPerLine", 1) > 1 and tiling.get("tileA0Len", 1) > 1:
        notes.append(f"{tiling['rowsPerLine']} rows lie side by side to fill the vectors")
    return "; ".join(notes)


def _advice(figures: Figures, auto: Figures) -> str | None:
    # Vector work matters only past 16 cycles per 64, where it no longer hides behind the copies.
    wastes_bytes = figures.bytes_over_floor > 1.25 * auto.bytes_over_floor
    if not wastes_bytes and figures.cycles_per_64 <= max(16, 1.25 * auto.cycles_per_64):
        return None
    return (
        f"use `algorithm: auto` here: its {auto.kernel} kernel moves {auto.bytes_over_floor:.2f} x the floor, "
        f"at {auto.cycles_per_64:.1f} cycles per 64"
    )


def _ub_bar(buffers: dict[str, int], ub_size: int) -> Text:
    bar, legend, used = Text(), Text(), 0
    for index, (name, size) in enumerate(sorted(buffers.items(), key=lambda item: -item[1])):
        mark, colour = _BAR_STYLES[min(index, len(_BAR_STYLES) - 1)]
        used += size
        bar.append(mark * (round(used / ub_size * BAR_WIDTH) - len(bar)), colour)
        legend.append(f"\n{mark} ", colour).append(f"{name} {size:,}")
    return Text(f"{used:,} of {ub_size:,} bytes\n") + bar.append("." * (BAR_WIDTH - len(bar)), "dim") + legend


def show(console: Console, report: dict[str, Any]) -> None:
    chip = CHIPS[report["target"]]
    rows: dict[str, str | Text] = {
        "kernel": report["kernel"],
        "why": report["why"],
        "tiling": "  ".join(f"{name}={value}" for name, value in report["tiling"].items()),
        "UB": _ub_bar(report["ub_buffers"], chip.ub_size),
        "cores": f"{report['cores']} of {chip.cores}",
        "reads of x": f"{report['reads']:.2f}",
        "bytes": f"{report['busiest_core_bytes']:,} on the busiest core, {report['bytes_over_floor']:.2f} x the floor",
        "vector cycles": f"{report['busiest_core_vector_cycles']:,}, {report['cycles_per_64']:.1f} per 64 elements",
        "copies": f"{report['busiest_core_copies']:,}",
        "barriers": str(report["barriers"]),
    }
    table = Table.grid(padding=(0, 2))
    for name, value in (rows | ({"advice": report["advice"]} if report["advice"] else {})).items():
        table.add_row(Text(name, "bold"), value if isinstance(value, Text) else Text(value))
    console.print(table, "These are counts of the CPU model, not timings.")
