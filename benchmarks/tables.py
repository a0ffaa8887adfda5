"""Tables as the docs have them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


def line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(map(line, [headers, ["---"] * len(headers), *rows]))


@dataclass(frozen=True)
class Columns:
    """One chip's part of a table."""

    headers: Sequence[str]
    rows: Mapping[str, Sequence[object]]  # by their first cell
    means: Mapping[str, str] = field(default_factory=dict)  # its rows of the summary

    def without(self, *headers: str) -> "Columns":
        kept = [i for i, header in enumerate(self.headers) if header not in headers]
        rows = {label: [row[i] for i in kept] for label, row in self.rows.items()}
        return Columns([self.headers[i] for i in kept], rows, self.means)


def side_by_side(parts: Mapping[str, Columns]) -> str:
    headers = [f"{title}: " * (i == 0) + it for title, part in parts.items() for i, it in enumerate(part.headers)]
    labels = dict.fromkeys(label for part in parts.values() for label in part.rows)
    rows = [
        [label, *(cell for part in parts.values() for cell in part.rows.get(label, [""] * len(part.headers)))]
        for label in labels
    ]
    return markdown(["", *headers], rows)


def renew(page: Path, name: str, table: str) -> None:
    """Replaces what stands between the page's two marks of this name."""
    mark = f"<!-- {name} -->"
    before, _, after = page.read_text().split(mark)
    page.write_text(f"{before}{mark}\n\n{table}\n\n{mark}{after}")
