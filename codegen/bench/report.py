"""What `bench` prints. Columns have fixed widths, since a row is printed before the next is known."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from codegen.spec import Spec

Row = dict[str, Any]  # as in the report's file. A key is left out where there is no figure.
_REASONS = ("refused", "failure", "not_predicted")
LEGEND = """\
Times are medians in us. `ours` and `PyTorch` are the device's, from a cold L2; `eager` ones include Python.
`predicted` is the simulator's time for our kernels alone, which only Ascend targets have."""


class Column(NamedTuple):
    key: str
    title: str
    layout: str  # alignment and width, as in a format string
    number: str = ""


class Table(NamedTuple):
    columns: list[Column]

    def header(self) -> str:
        return self._joined(column.title for column in self.columns)

    def line(self, row: Row) -> str:
        """A row that was refused or failed ends with the reason."""
        cells = (format(row[column.key], column.number) if column.key in row else "-" for column in self.columns)
        return self._joined(cells) + "".join(f"  {key}: {row[key]}" for key in _REASONS if key in row)

    def _joined(self, cells: Iterable[str]) -> str:
        return "  ".join(format(cell, column.layout) for cell, column in zip(cells, self.columns, strict=True))


_TENSOR = [Column("shape", "shape", "<20"), Column("dtype", "dtype", "<9")]
CHECKS = Table([Column("case", "case", "<56"), *_TENSOR, Column("error_over_bound", "error / bound", ">13", ".2f")])
TIMES = Table(
    [
        *_TENSOR,
        Column("axis", "axis", ">4"),
        Column("pass", "pass", "<8"),
        Column("ours_us", "ours", ">9", ".1f"),
        Column("predicted_us", "predicted", ">9", ".1f"),
        Column("pytorch_us", "PyTorch", ">9", ".1f"),
        Column("speedup", "speedup", ">7", ".2f"),
        Column("ours_eager_us", "ours, eager", ">11", ".1f"),
        Column("pytorch_eager_us", "PyTorch, eager", ">14", ".1f"),
    ]
)


def settings(spec: Spec) -> Any:
    """The spec's keys, without the folder that it came from. JSON has no infinity, so that becomes text."""
    keys = spec.model_dump(by_alias=True, exclude={"source_folder"}, warnings=False)
    return json.loads(json.dumps(keys, default=str), parse_constant=str)
