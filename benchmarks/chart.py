"""The chart of our counts against the vendor's, on the Ascend 950."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.shapes import Case
from codegen.explain.measure import Figures


def draw(results: dict[Case, Figures], path: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    labels = [case.label for case in results]
    panels = [
        ("busiest core's bytes / floor", "bytes_over_floor", 1, "the floor"),
        ("vector cycles per 64 elements", "cycles_per_64", 16, "limited by memory"),
    ]
    for axes, (title, count, limit, meaning) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        ours = [getattr(figures, count) for figures in results.values()]
        vendor = [getattr(case, f"vendor_{count}") for case in results]
        axes.hlines(labels, ours, vendor, color="lightgray", zorder=1)
        axes.scatter(vendor, labels, color="#d55e00", marker="x", label="vendor")
        axes.scatter(ours, labels, color="#0072b2", label="algorithm: auto")
        axes.axvline(limit, color="gray", linestyle=":", label=meaning)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel(title)
        axes.legend(loc="upper right")
    figure.axes[0].invert_yaxis()
    figure.suptitle("Ascend 950: counts of the CPU model, not timings (less is better)")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "softmax"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
