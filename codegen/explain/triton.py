"""What a Triton module launches for a shape, from compiling those launches for sm_90."""

from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from codegen.arrays import Shape
from codegen.execute.triton import TritonProgram
from codegen.generation import generate_target
from codegen.spec import Pair, SoftmaxSpec

BUSY_PROGRAMS = 128  # about one for each multiprocessor of an H100
LARGE_BYTES = 2**20

# By the first kernel launched: the schedule, its passes over x, and why auto takes it.
_SCHEDULES = {
    "_resident_kernel": ("resident", 1, "whole slices fit a program's registers"),
    "_partial_kernel": ("split_online", 2, "the slices are too long for registers, so programs share each of them"),
    "_online_kernel": ("online", 2, ""),
    "_recompute_kernel": ("recompute", 3, ""),
}


def explain(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> dict[str, Any]:
    launches = TritonProgram(spec, generate_target(spec, "triton")).compile(pair, shape)
    kernel, reads, why = _SCHEDULES[launches[0].name]
    advice = None
    if spec.algorithm != "auto":
        why = f"the spec asks for `algorithm: {spec.algorithm}`"
        auto = explain(spec.as_auto(pair), pair, shape)
        programs = launches[0].programs
        idle = shape.size * pair.input.size >= LARGE_BYTES and programs < min(BUSY_PROGRAMS, auto["programs"])
        if idle or auto["reads"] < reads:
            advice = (
                f"use `algorithm: auto` for this shape: its {auto['kernel']} kernel makes {auto['reads']} of these "
                f"{reads} passes over x, with {auto['programs']} programs"
            )
    return {
        "kernel": kernel,
        "why": why,
        "reads": reads,
        "programs": launches[0].programs,
        "launches": [asdict(launch) for launch in launches],
        "advice": advice,
    }


def show(console: Console, report: dict[str, Any]) -> None:
    console.print(f"kernel: {report['kernel']}\nwhy: {report['why']}\nreads of x: {report['reads']}")
    table = Table("launch", "programs", "tile", "warps", "registers", "spills", "access", box=box.SIMPLE_HEAD)
    for launch in report["launches"]:
        table.add_row(
            launch["name"],
            str(launch["programs"]),
            "x".join(map(str, launch["tile"])),
            str(launch["warps"]),
            str(launch["registers"]),
            f"{launch['spilled_bytes']} B",
            f"{launch['load_bits']} bits",
        )
    console.print(table)
    if report["advice"]:
        console.print(f"advice: {report['advice']}")
    console.print("Compiled for sm_90, not run.")
