"""The benchmark shapes, with what Huawei's production SoftmaxV2 kernels do on them."""

import csv
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Case:
    shape: tuple[int, int, int]
    dtype: str
    vendor_bytes_over_floor: float
    vendor_cycles_per_64: float

    @property
    def label(self) -> str:
        return f"{list(self.shape)} {self.dtype}"


def cases() -> list[Case]:
    with (ROOT / "benchmarks" / "shapes.csv").open(newline="") as file:
        return [
            Case(
                (int(row["a1"]), int(row["r"]), int(row["a0"])),
                row["dtype"],
                float(row["vendor_bytes_over_floor"]),
                float(row["vendor_cycles_per_64"]),
            )
            for row in csv.DictReader(file)
        ]
