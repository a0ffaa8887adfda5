"""Why an Ascend kernel does what it does with a shape."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from codegen.arguments.shapes import UserShape
from codegen.arrays import Arrays, Shape
from codegen.chips import CHIPS
from codegen.errors import InputError
from codegen.execute import children
from codegen.explain import trace
from codegen.explain.measure import Figures, Meter
from codegen.machines import Machine
from codegen.ops.softmax import masks
from codegen.spec import Pair, SoftmaxSpec

MOST_ELEMENTS = 2**32
WORTH_A_CHANGE = 1.25  # a smaller gain could be the simulator's error
BAR_WIDTH = 60
_BAR_STYLES = (("#", "cyan"), ("=", "green"), ("+", "yellow"), ("*", "magenta"), ("%", "blue"), ("~", "red"))

_REASONS = {
    "full_load": "whole tiles fit UB twice over, so x is read once and each exp is taken once",
    "packed_full_load": "one tile would fill few lanes, so many are copied at once and computed side by side",
    "online": "a tile is quicker in chunks than whole, and sharing it between cores would save too little",
    "split_online": "there are too few tiles for the cores, or they are too long for UB, so cores share each tile",
    "one_pass": "each core reads its tiles once, a chunk at a time",
    "packed_one_pass": "one tile would fill few lanes, so many are copied at once and computed side by side",
    "split_one_pass": "there are too few tiles for the cores, so cores share each tile, and x is still read once",
}
_BACKWARD_REASONS = {
    "full_load": "whole tiles fit UB, so dy and y are read once",
    "split_one_pass": "there are too few tiles for the cores, so cores share each tile",
}
_LIMITS = {
    "launch": "the launch",
    "memory": "the bandwidth of memory",
    "l2": "the bandwidth of L2",
    "sync_all": "SyncAll",
    "scalar": "the scalar pipe",
    "vector": "the vector pipe",
    "copy_in": "one core's copies in",
    "copy_out": "one core's copies out",
    "waits": "pipes that wait for one another",
}


def check(spec: SoftmaxSpec, shape: Shape) -> None:
    if shape.size > MOST_ELEMENTS:
        raise InputError(f"explain follows every copy, so it takes at most 2^32 elements; {shape} has {shape.size}")
    if spec.rows_only and shape.a0 > 1:
        raise InputError(f"layout: AR has no A0 axis; for {shape}, use `layout: ARA` or `algorithm: auto`")


def explain(
    meter: Meter,
    machine: Machine,
    pair: Pair,
    given: UserShape,
    mask: Sequence[int] | None,
    trace_file: Path | None,
    reduction: str,
    options: Arrays | None = None,
) -> dict[str, Any]:
    spec, shape, backward = meter.spec, given.shape, meter.backward
    scalars = masks.layout(given.sizes, mask or ()) | (options or {})
    spans = trace.SPANS_A_PIPE if trace_file else 0
    found: dict[str, Figures] = {}
    tasks = [lambda: found.update(own=meter.measure(pair, shape, machine, spans, scalars, reduction))]
    if spec.algorithm != "auto" and not backward:
        tasks.append(lambda: found.update(auto=Meter(spec.as_auto(pair), meter.chip).measure(pair, shape, machine)))
    children.together(tasks, threads=2)
    figures = found["own"]
    advice = _advice(figures, found["auto"]) if "auto" in found else None
    if trace_file:
        trace.write(trace_file, figures.spans, figures.busy_us["launch"])
    report = {name: value for name, value in vars(figures).items() if name != "spans"}
    return report | {
        "copy_us": meter.copy_us(pair, shape, machine, scalars),
        "machine": {name: machine.constants[name] for name in ("cores", "clock_ghz", "l2_mib")},
        "why": _why(meter, figures),
        "advice": advice,
        "backward": backward,
        "input": meter.kernel.op.inputs[0].name,
    }


def _reason(meter: Meter, kernel: str) -> str:
    if meter.kernel.is_invariant:
        return "with `batch_invariant`, the kernel is chosen for a batch of a fixed size, and no cores share a slice"
    reasons = _REASONS | _BACKWARD_REASONS if meter.backward else _REASONS
    return reasons.get(kernel, f"the spec asks for `algorithm: {meter.spec.algorithm}`")


def _why(meter: Meter, figures: Figures) -> str:
    tiling, notes = figures.tiling, [_reason(meter, figures.kernel)]
    if tiling.get("parts", 1) > 1:
        merge = ", and they merge through memory" * bool(figures.workspace_bytes)
        notes.append(f"each of {tiling['parts']} cores takes a part of R{merge}")
    if tiling.get("skipsIgnored"):
        notes.append("ignored slices are not read, and these figures are for none ignored")
    if figures.kernel in ("online", "split_online") and not meter.backward and not meter.spec.causal:
        notes.append(f"{2 - figures.reads:.0%} of x stays in UB between the two passes")
    if tiling.get("rowsPerLine", 1) > 1 and tiling.get("tileA0Len", 1) > 1:
        notes.append(f"{tiling['rowsPerLine']} rows lie side by side to fill the vectors")
    return "; ".join(notes)


def _advice(figures: Figures, auto: Figures) -> str | None:
    if figures.predicted_us < WORTH_A_CHANGE * auto.predicted_us:
        return None
    return (
        f"use `algorithm: auto` here: its {auto.kernel} kernel is predicted to take {auto.predicted_us:.1f} us, "
        f"which is {figures.predicted_us / auto.predicted_us:.1f} x faster"
    )


def _times(times_us: dict[str, float]) -> str:
    return "  ".join(
        f"{name}={us:.1f}" for name, us in sorted(times_us.items(), key=lambda item: -item[1]) if us >= 0.05
    )


def _ub_bar(buffers: dict[str, int], ub_size: int) -> Text:
    bar, legend, used = Text(), Text(), 0
    for index, (name, size) in enumerate(sorted(buffers.items(), key=lambda item: -item[1])):
        mark, colour = _BAR_STYLES[min(index, len(_BAR_STYLES) - 1)]
        used += size
        bar.append(mark * (round(used / ub_size * BAR_WIDTH) - len(bar)), colour)
        legend.append(f"\n{mark} ", colour).append(f"{name} {size:,}")
    return Text(f"{used:,} of {ub_size:,} bytes\n") + bar.append("." * (BAR_WIDTH - len(bar)), "dim") + legend


def show(console: Console, report: dict[str, Any]) -> None:
    chip, machine = CHIPS[report["target"]], report["machine"]
    rows: dict[str, str | Text] = {
        "kernel": report["kernel"],
        "why": report["why"],
        "predicted": f"{report['predicted_us']:.1f} us, limited by {_LIMITS[report['limited_by']]}",
        "reduction": f"{report['reduction_us']:.1f} us of that" if report["reduction_us"] else "",
        "a copy": f"{report['copy_us']:.1f} us; this takes {report['predicted_us'] / report['copy_us']:.2f} x as long",
        "busy us": _times(report["busy_us"]),
        "vector us": _times(report["vector_functions_us"]),
        "tiling": "  ".join(f"{name}={value}" for name, value in report["tiling"].items()),
        "UB": _ub_bar(report["ub_buffers"], chip.ub_size),
        "cores": f"{report['cores']} of {machine['cores']}",
        "machine": f"{machine['clock_ghz']} GHz, {machine['l2_mib']} MiB of L2",
        f"reads of {report['input']}": f"{report['reads']:.2f}",
        "bytes": f"{report['busiest_core_bytes']:,} on the busiest core, {report['bytes_over_floor']:.2f} x the floor",
        "vector cycles": f"{report['busiest_core_vector_cycles']:,}, {report['cycles_per_64']:.1f} per 64 elements",
        "copies": f"{report['busiest_core_copies']:,}",
        "barriers": str(report["barriers"]),
        "advice": report["advice"] or "",
    }
    table = Table.grid(padding=(0, 2))
    for name, value in rows.items():
        if value:
            table.add_row(Text(name, "bold"), value if isinstance(value, Text) else Text(value))
    console.print(table, "Counts are the CPU model's. Times are simulated, from a cold L2, and are not measurements.")


def compare(console: Console, reports: Mapping[str, dict[str, Any]]) -> None:
    """One shape with each `--chunk`, the quickest first."""
    table = Table("chunk", "predicted us", "over a copy", "cores", "UB bytes", box=None, pad_edge=False)
    for chunk, it in sorted(reports.items(), key=lambda item: item[1]["predicted_us"]):
        time = it["predicted_us"]
        table.add_row(chunk, f"{time:.1f}", f"{time / it['copy_us']:.2f}", str(it["cores"]), f"{it['ub_bytes']:,}")
    console.print("", table)
