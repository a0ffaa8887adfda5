"""What `bench` prints. Columns have fixed widths, since a row is printed before the next is known."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from codegen.spec import Spec
from codegen.verify.report import ratio_text

Row = dict[str, Any]  # as in the report's file. A key is left out where there is no figure.
_REASONS = ("refused", "failure", "not_predicted")
LEGEND = """\
Times are medians in us. `ours` and `PyTorch` are the device's, from a cold L2; `eager` ones include Python.
`predicted` is the simulator's time for our kernels alone, which only Ascend targets have."""


class Column(NamedTuple):
    key: str
    title: str
    layout: str  # alignment and width, as in a format string
    text: Callable[[Any], str] = str


class Table(NamedTuple):
    columns: list[Column]

    def header(self) -> str:
        return self._joined(column.title for column in self.columns)

    def line(self, row: Row) -> str:
        """A row that was refused or failed ends with the reason."""
        cells = (column.text(row[column.key]) if column.key in row else "-" for column in self.columns)
        return self._joined(cells) + "".join(f"  {key}: {row[key]}" for key in _REASONS if key in row)

    def _joined(self, cells: Iterable[str]) -> str:
        return "  ".join(format(cell, column.layout) for cell, column in zip(cells, self.columns, strict=True))


_ONE_PLACE = "{:.1f}".format
_TENSOR = [Column("shape", "shape", "<20"), Column("dtype", "dtype", "<9")]
CHECKS = Table(
    [Column("case", "case", "<56"), *_TENSOR, Column("error_over_bound", "error / bound", ">13", ratio_text)]
)
TIMES = Table(
    [
        *_TENSOR,
        Column("axis", "axis", ">4"),
        Column("pass", "pass", "<8"),
        Column("ours_us", "ours", ">9", _ONE_PLACE),
        Column("predicted_us", "predicted", ">9", _ONE_PLACE),
        Column("pytorch_us", "PyTorch", ">9", _ONE_PLACE),
        Column("speedup", "speedup", ">7", "{:.2f}".format),
        Column("ours_eager_us", "ours, eager", ">11", _ONE_PLACE),
        Column("pytorch_eager_us", "PyTorch, eager", ">14", _ONE_PLACE),
    ]
)


def settings(spec: Spec) -> Any:
    """The spec's keys, without the folder that it came from. JSON has no infinity, so that becomes text."""
    keys = spec.model_dump(by_alias=True, exclude={"source_folder"}, warnings=False)
    return json.loads(json.dumps(keys, default=str), parse_constant=str)
