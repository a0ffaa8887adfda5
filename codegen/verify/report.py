"""What `verify` prints."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from codegen.verify.results import Outcome, Result


def _cell(outcome: Outcome | None) -> Text:
    if outcome is None:
        return Text("not run", "dim")
    if outcome.failure:
        return Text("FAIL", "bold red")
    return Text("refused", "yellow") if outcome.ratio is None else Text(f"{outcome.ratio:.2f}", "green")


def _table(title: str, *headers: str) -> Table:
    table = Table(*headers, title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    return table


def print_result(console: Console, result: Result) -> None:
    pairs = [pair.suffix for pair in result.spec.dtypes]
    heading = f"{result.spec.source}, {result.target}"
    if result.outcomes:
        table = _table(f"{heading}: worst error / its bound", "case", "shape", *pairs)
        outcomes = {(outcome.check.name, outcome.check.pair): outcome for outcome in result.outcomes}
        for name in dict.fromkeys(name for name, _ in outcomes):
            row = [outcomes.get((name, pair)) for pair in pairs]
            shapes = dict.fromkeys(str(outcome.check.shape) for outcome in row if outcome)
            table.add_row(name, Text("\n".join(shapes)), *map(_cell, row))
        console.print(table)
    if result.compiled:
        table = _table(f"{heading}: compiled for sm_90", "dtype", "shape", "kernel", "registers", "spills")
        for pair, shape, kernel in result.compiled:
            spills = Text(f"{kernel.spilled_bytes} bytes", "yellow") if kernel.spilled_bytes else "none"
            table.add_row(pair, Text(str(shape)), kernel.name, str(kernel.registers), spills)
        console.print(table)


def print_verdict(console: Console, results: Sequence[Result]) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(text, style), soft_wrap=True)

    for result in results:
        heading = f"{result.spec.source}, {result.target}"
        for failure in result.failures:
            say(f"FAILED {heading}: {failure}", "red")
        if not result.failures:
            ran = sum(outcome.ratio is not None for outcome in result.outcomes)
            rules = "" if result.target == "triton" else ", breaking none of its rules"
            say(f"Proven: {heading} is within the bounds of float64 NumPy in {ran} cases on {result.ran_on}{rules}.")
    if any(result.target != "triton" for result in results):
        say("Not proven: that CANN compiles the Ascend C, how fast it is, or the last bit of Exp. No NPU ran it.")
    if any(result.target == "triton" and "interpreter" in result.ran_on for result in results):
        say("Not proven: the Triton module's results or speed on a GPU. No GPU ran it.")
