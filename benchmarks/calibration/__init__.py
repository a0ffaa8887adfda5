"""Repeats the vendor's published experiments on the simulator."""

import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from benchmarks.calibration.rows import OPTIMISATIONS, ROWS, Row
from benchmarks.tables import markdown
from codegen.chips import CHIPS, Chip
from codegen.execute.build import build
from codegen.explain.constants import MEANINGS, TABLES, constants_of
from codegen.explain.simulate import RECORD, Prediction, Recording, replay, with_marked_loops

Results = Mapping[Row, float]


def record(chip: Chip, launch: str, folder: Path) -> Path:
    sources = {path.name: path.read_text() for glob in ("*.h", "*.cpp") for path in Path(__file__).parent.glob(glob)}
    program = build(with_marked_loops(sources), "main.cpp", chip, [Recording.ONLY_TIMING.value])
    subprocess.run([program, *launch.split()], cwd=folder, check=True)
    return folder / RECORD


@cache
def predict(chip: Chip, launch: str) -> Prediction:
    with tempfile.TemporaryDirectory() as folder:
        return replay(record(chip, launch, Path(folder)), constants_of(chip))


def figure(row: Row, prediction: Prediction) -> float:
    if row.quantity == "us":
        return prediction.predicted_us
    cycles_a_us = 1000 * constants_of(row.chip)["clock_ghz"]
    return prediction.busy_us["vector"] * (cycles_a_us if row.quantity == "vector cycles" else 1)


def calibrate() -> Results:
    return {row: figure(row, predict(row.chip, row.launch)) for row in ROWS}


def errors(results: Results) -> dict[Row, float]:
    return {row: predicted / row.measured - 1 for row, predicted in results.items()}


def gains(results: Results) -> list[tuple[Row, Row]]:
    """The rows before and after each optimisation, for each chip and quantity that has both."""
    return [
        (before, after)
        for before in results
        for after in results
        if (before.name, after.name) in OPTIMISATIONS and (before.chip, before.quantity) == (after.chip, after.quantity)
    ]


def _summary(name: str, found: Iterable[float]) -> list[object]:
    sizes = sorted(map(abs, found))
    within = sum(size <= 0.15 for size in sizes)
    return [name, len(sizes), within, f"{sum(sizes) / len(sizes):.1%}", f"{sizes[-1]:.1%}"]


def constants_table() -> str:
    def cell(chip: Chip, name: str) -> str:
        constant = TABLES[chip].get(name)
        return f"**{constant.value:g}**, {constant.origin}: {constant.basis}" if constant else ""

    return markdown(
        ["constant", "meaning", *(chip.title for chip in CHIPS.values())],
        [[f"`{name}`", meaning, *(cell(chip, name) for chip in CHIPS.values())] for name, meaning in MEANINGS.items()],
    )


def report(results: Results) -> str:
    error = errors(results)
    sets = {"fitted": [row for row in results if row.fitted], "held out": [row for row in results if not row.fitted]}
    parts = [
        f"### Rows {name}\n\n"
        + markdown(
            ["chip", "row", "what", "unit", "measured", "predicted", "error"],
            [
                [r.chip.title, r.name, r.what, r.quantity, f"{r.measured:.1f}", f"{results[r]:.1f}", f"{error[r]:+.1%}"]
                for r in rows
            ],
        )
        for name, rows in sets.items()
    ]
    summaries = [_summary(name, (error[row] for row in rows)) for name, rows in (sets | {"all": list(results)}).items()]
    parts.append("### Summary\n\n" + markdown(["rows", "count", "within 15%", "mean error", "worst"], summaries))
    pairs = gains(results)
    missed = [
        f"- {before.chip.title}, {before.name} to {after.name}, {before.quantity}: measured "
        f"{after.measured / before.measured - 1:+.1%}, predicted {results[after] / results[before] - 1:+.1%}"
        for before, after in pairs
        if results[after] > 0.999 * results[before]
    ]
    parts.append(f"{len(pairs) - len(missed)} of {len(pairs)} published gains are predicted as gains of 0.1% or more.")
    return "\n\n".join([*parts, "\n".join(missed)]).strip()
