"""Repeats the vendor's published experiments on the simulator."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from benchmarks.calibration.rows import ELEMENTWISE, OPTIMISATIONS, ROWS, Row
from benchmarks.tables import markdown
from codegen.chips import CHIPS, Chip
from codegen.execute.build import build
from codegen.explain.simulate import RECORD, Prediction, Recording, copy_us, replay, with_marked_loops
from codegen.machines import DEVKIT, MEANINGS, TABLES, Machine, devkit_machine

Results = Mapping[Row, float]


def record(chip: Chip, launch: str, folder: Path) -> Path:
    sources = {path.name: path.read_text() for glob in ("*.h", "*.cpp") for path in Path(__file__).parent.glob(glob)}
    program = build(with_marked_loops(sources), "main.cpp", chip, [Recording.ONLY_TIMING.value])
    subprocess.run([program, *launch.split()], cwd=folder, check=True)
    return folder / RECORD


@cache
def predict(chip: Chip, launch: str) -> Prediction:
    with tempfile.TemporaryDirectory() as folder:
        return replay(record(chip, launch, Path(folder)), devkit_machine(chip).constants)


def figure(row: Row, prediction: Prediction) -> float:
    if row.quantity == "us":
        return prediction.predicted_us
    cycles_a_us = 1000 * devkit_machine(row.chip).constants["clock_ghz"]
    return prediction.busy_us["vector"] * (cycles_a_us if row.quantity == "vector cycles" else 1)


def calibrate() -> Results:
    copies = {row: copy_us(Machine(row.chip), int(row.launch), int(row.launch)) for row in ELEMENTWISE}
    return copies | {row: figure(row, predict(row.chip, row.launch)) for row in ROWS}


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
    return [name, len(sizes), f"{sum(sizes) / len(sizes):.1%}", f"{sizes[-1]:.1%}"]


def constants_table() -> str:
    def cell(chip: Chip, name: str) -> str:
        found = {"": TABLES[chip].get(name), "In the samples ": DEVKIT[chip].get(name)}
        return ". ".join(f"{where}**{it.value:g}**, {it.origin}: {it.basis}" for where, it in found.items() if it)

    return markdown(
        ["constant", "meaning", *(chip.title for chip in CHIPS.values())],
        [[f"`{name}`", meaning, *(cell(chip, name) for chip in CHIPS.values())] for name, meaning in MEANINGS.items()],
    )


def rows_table(results: Results) -> str:
    """The chips side by side."""
    error, cells = errors(results), defaultdict[tuple[str, ...], dict[Chip, list[str]]](dict)
    for row, predicted in results.items():
        cell = f"{error[row]:+.1%}" if row.fitted else f"**{error[row]:+.1%}**"
        cells[row.name, row.what, row.quantity][row.chip] = [f"{row.measured:g}", f"{predicted:.5g}", cell]
    headers = [each for chip in CHIPS.values() for each in (f"{chip.title}: measured", "predicted", "error")]
    rows = [
        [*key, *(it for chip in CHIPS.values() for it in found.get(chip, [""] * 3))] for key, found in cells.items()
    ]
    return markdown(["row", "what", "unit", *headers], rows)


def summary(results: Results) -> str:
    error = errors(results)
    rows = [
        _summary(f"{source}, {name}", (error[row] for row in rows if row.fitted == fitted))
        for source, rows in {"elementwise ops": ELEMENTWISE, "samples": ROWS}.items()
        for name, fitted in {"fitted": True, "not fitted": False}.items()
    ]
    pairs = gains(results)
    found = sum(results[after] <= 0.999 * results[before] for before, after in pairs)
    table = markdown(["rows", "count", "mean error", "worst"], rows)
    return f"{table}\n\n{found} of the {len(pairs)} gains that the samples show are predicted as gains of 0.1% or more."


def tables() -> dict[str, str]:
    results = calibrate()
    return {"summary": summary(results), "rows": rows_table(results), "constants": constants_table()}
