"""What `verify` prints."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from codegen.ops.table import kernel_pairs
from codegen.verify.results import Outcome, Result


def _cell(outcomes: Sequence[Outcome], checks: int) -> Text:
    """The worst outcome of the checks that share a name and a pair."""
    if any(outcome.failure for outcome in outcomes):
        return Text("FAIL", "bold red")
    if not outcomes or len(outcomes) < checks:
        return Text("not run", "dim")
    ratio = max((outcome.ratio for outcome in outcomes if outcome.ratio is not None), default=None)
    if ratio is None:
        return Text("refused", "yellow")
    return Text(ratio_text(ratio), "green")


def ratio_text(ratio: float) -> str:
    """Only a 16-bit result that is one unit in the last place from the nearest value lies exactly on its bound."""
    return "1 ulp" if ratio == 1 else f"{min(ratio, 0.99):.2f}"


def _table(title: str, *headers: str) -> Table:
    table = Table(*headers, title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
    for column in table.columns:
        column.overflow = "fold"
    return table


def print_result(console: Console, result: Result) -> None:
    pairs = [pair.suffix for pair in kernel_pairs(result.spec)]
    heading = f"{result.spec.source}, {result.target}"
    if result.outcomes:
        table = _table(f"{heading}: worst error / its bound", "case", "shape", *pairs)
        for name in dict.fromkeys(check.name for check in result.checks):
            checks = [check for check in result.checks if check.name == name]
            outcomes = [outcome for outcome in result.outcomes if outcome.check.name == name]
            shapes = dict.fromkeys(str(check.shape) for check in checks)
            cells = [
                _cell([each for each in outcomes if each.check.pair == pair], sum(c.pair == pair for c in checks))
                for pair in pairs
            ]
            table.add_row(name, Text("\n".join(shapes) if len(shapes) < 3 else f"{len(shapes)} shapes"), *cells)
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
            verdict = "Partly checked" if result.edits.not_run else "Passed"
            say(f"{verdict}: {heading}, {ran} checks against float64 NumPy on {result.ran_on}{rules}.")
        if result.edits.not_run:
            say(f"Edited, added or missing, and not run: {', '.join(result.edits.not_run)}.", "yellow")
    if any(result.target != "triton" for result in results):
        say("Not checked: that CANN compiles the Ascend C, how fast it is, or the last bit of Exp. No NPU ran it.")
    if any(result.target == "triton" and "interpreter" in result.ran_on for result in results):
        say("Not checked: the Triton module's results or speed on a GPU. No GPU ran it.")
