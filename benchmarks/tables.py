"""Tables as the docs have them."""

from collections.abc import Iterable, Sequence


def line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(map(line, [headers, ["---"] * len(headers), *rows]))
