"""Predicts the time of a launch: the model records what each core issues, and the simulator replays that."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from codegen import model
from codegen.chips import ASCEND950
from codegen.execute import children
from codegen.execute.build import build
from codegen.machines import Machine

RECORD = "record"  # the file that a recording program writes in its working directory
PIPES = ("scalar", "vector", "copy in", "copy out")
SECONDS = 600
_HARDWARE_LOOP = re.compile(r"(for\s*\(\s*uint16_t\s+\w+\s*=\s*)0[uU]?\s*;")


class Recording(Enum):
    """Each value is the compiler's flag. Both give the same record, unless the kernel branches on its data."""

    WITH_CHECKS = "-DMODEL_RECORDS=WITH_CHECKS"
    ONLY_TIMING = "-DMODEL_RECORDS=ONLY_TIMING"


class Span(NamedTuple):
    core: int
    pipe: str
    name: str
    start_us: float
    end_us: float


@dataclass(frozen=True)
class Prediction:
    predicted_us: float  # from a cold L2, launch included
    limited_by: str  # the largest of `busy_us`, or "waits" when nothing is busy for half of the time
    busy_us: dict[str, float]  # for a pipe, on the core where it is busiest
    memory_bytes_read: int  # behind L2
    memory_bytes_written: int
    vector_functions_us: dict[str, float]  # on the average core
    spans: list[Span]


def with_marked_loops(files: Mapping[str, str]) -> dict[str, str]:
    """Lets the model see each loop that the 950 would run as a hardware loop. No line moves."""
    return {name: _HARDWARE_LOOP.sub(r"\1model::EnterLoop(); model::NextTrip(),", text) for name, text in files.items()}


def _simulate(arguments: Sequence[object], constants: Mapping[str, float]) -> Any:
    sources = {path.name: path.read_text() for path in (model.FOLDER / "simulator").iterdir()}
    simulator = build(sources, "main.cpp", ASCEND950, ["-O2"])  # it knows a chip by its constants alone
    words = [str(simulator), *map(str, arguments), *(f"{name}={value}" for name, value in constants.items())]
    done = children.run(words, "", None, SECONDS)
    if done.status != 0:
        raise children.blame("the simulator", done, SECONDS)
    return json.loads(done.output)


@cache
def copy_us(machine: Machine, read: int, written: int) -> float:
    """The time of a kernel that only reads and writes this many bytes, through L2."""
    return float(_simulate(["--copy", f"{read},{written}"], machine.constants))


def replay(record: Path, constants: Mapping[str, float], spans_a_pipe: int = 0) -> Prediction:
    result = _simulate([record, spans_a_pipe], constants)
    names = [_function_name(signature) for signature, _, _ in result["functions"]]
    functions: Counter[str] = Counter()
    for name, (_, calls, each) in zip(names, result["functions"], strict=True):
        functions[name] += calls * each / result["cores"]
    return Prediction(
        predicted_us=result["end"],
        limited_by=_limit(result["end"], result["busy"]),
        busy_us=result["busy"],
        memory_bytes_read=result["read"],
        memory_bytes_written=result["written"],
        vector_functions_us=dict(functions.most_common()),
        spans=[_span(names, *span) for span in result["spans"]],
    )


def _limit(end: float, busy: Mapping[str, float]) -> str:
    busiest = max(busy, key=lambda name: busy[name])
    return busiest if 2 * busy[busiest] >= end - busy["launch"] else "waits"


def _function_name(signature: str) -> str:
    found = re.search(r"FUNCTION = &?(?:\w+(?:<[^;]*?>)?::)*(\w+)", signature)  # without namespaces and class
    return found[1] if found else signature


def _span(functions: list[str], core: int, pipe: int, kind: int, start: float, end: float, detail: int) -> Span:
    """`pipe` and `kind` are those of `Step` in machine/record.h. A vector function is shown by its name."""
    names = "wait", "SyncAll", f"{detail} bytes", None, f"{detail} instructions", "scalar read"
    return Span(core, PIPES[pipe], names[kind] or functions[detail], start, end)
