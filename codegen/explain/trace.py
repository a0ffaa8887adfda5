"""A predicted timeline in the Trace Event format, which Perfetto opens."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from codegen.arguments.files import write_whole
from codegen.explain.simulate import PIPES, Span

SPANS_A_PIPE = 1000  # keeps the file of a large tensor under 30 MB


def write(path: Path, spans: Sequence[Span], launch_us: float) -> None:
    """Each core is a process, and each of its pipes a thread."""
    events: list[dict[str, object]] = []
    for core in sorted({span.core for span in spans}):
        events.append(
            {"ph": "M", "name": "process_name", "pid": core + 1, "args": {"name": f"core {core} (predicted)"}}
        )
        events += [{"ph": "M", "name": "thread_name", **_track(core, pipe), "args": {"name": pipe}} for pipe in PIPES]
        events.append(_slice(Span(core, "scalar", "launch", 0, launch_us), launch_us))
    for _, group in groupby(spans, lambda span: (span.core, span.pipe)):
        steps = list(group)
        # A step may start before the result of the last one has arrived, but slices of one track cannot overlap.
        events += map(_slice, steps, [*(step.start_us for step in steps[1:]), steps[-1].end_us])
    text = json.dumps({"traceEvents": events, "displayTimeUnit": "ns"})
    write_whole(path, lambda file: file.write(text.encode()))


def _track(core: int, pipe: str) -> dict[str, int]:
    return {"pid": core + 1, "tid": (core + 1) * len(PIPES) + PIPES.index(pipe)}


def _slice(span: Span, latest_end_us: float) -> dict[str, object]:
    start, end = round(span.start_us, 3), round(min(span.end_us, latest_end_us), 3)
    return {"ph": "X", "name": span.name, **_track(span.core, span.pipe), "ts": start, "dur": round(end - start, 3)}
