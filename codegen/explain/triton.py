"""What a Triton module launches for a shape, from compiling those launches for sm_90."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from codegen.arguments.shapes import UserShape
from codegen.arrays import Arrays
from codegen.errors import InputError
from codegen.execute.pytorch.views import View
from codegen.execute.triton import Compiled, TritonProgram
from codegen.generation import generate_target
from codegen.ops import op_of
from codegen.spec import Pair, SoftmaxSpec

# An H100 SXM, and what one of its multiprocessors holds at once.
MULTIPROCESSORS = 132
MOST_PROGRAMS, MOST_WARPS, REGISTERS, SHARED_BYTES = 32, 64, 65536, 228 * 1024
WARP_THREADS = 32

BUSY_PROGRAMS = 128  # about one for each multiprocessor
LARGE_BYTES = 2**20

# By the first kernel launched: the schedule, its passes over the input, and why auto takes it.
_SCHEDULES = {
    "_resident_kernel": ("resident", 1, "whole slices fit a program's registers"),
    "_online_kernel": ("online", 2, "the slices are long, and there are enough for each program to have its own"),
    "_partial_kernel": ("split_online", 2, "the slices are too long for registers, so programs share each of them"),
    "_recompute_kernel": ("recompute", 3, ""),
    "_map_kernel": ("map", 1, "dx needs only x and what the forward saved, so each program takes one chunk"),
}


def instructions_per_element(launches: Sequence[Compiled], elements: int) -> float:
    """What all threads issue, those that hold only padding included, over the tensor's elements."""
    return sum(launch.instructions * WARP_THREADS * launch.warps * launch.programs for launch in launches) / elements


def _programs_at_once(launch: Compiled) -> int:
    """A thread's registers are given in groups of 8, and the driver keeps 1 KB of shared memory for each program."""
    registers = -(-launch.registers // 8) * 8 * WARP_THREADS * launch.warps
    shared = launch.shared_bytes + 1024
    return min(MOST_PROGRAMS, MOST_WARPS // launch.warps, REGISTERS // registers, SHARED_BYTES // shared)


def explain(
    spec: SoftmaxSpec,
    pair: Pair,
    given: UserShape,
    mask: Sequence[int] | None = None,
    files: Mapping[str, str] | None = None,
    backward: bool = False,
    reduction: str = "none",
    options: Arrays | None = None,
) -> dict[str, Any]:
    """`files` takes the place of the generated module, such as an edited copy."""
    shape, view = given.shape, View.ordered(given.sizes, given.axis)
    program = TritonProgram(spec, generate_target(spec, "triton") if files is None else files)
    keywords = {name: float(value) for name, value in (options or {}).items()}
    launches = program.compile(pair, view, mask=mask, reduction=reduction, options=keywords, backward=backward)
    if not launches:
        raise InputError(f"the module launches no kernel for {shape}")
    first = launches[0]
    unknown = first.name, None, "the module has a kernel that we did not generate"
    kernel, reads, why = _SCHEDULES.get(first.name.replace("_backward", ""), unknown)
    reads = reads and (1 if spec.is_fused else reads)  # a fused op has no second pass
    advice = None
    if spec.algorithm != "auto" and not backward and reads:
        why = f"the spec asks for `algorithm: {spec.algorithm}`"
        auto = explain(spec.as_auto(pair), pair, given)
        idle = shape.size * pair.input.size >= LARGE_BYTES and first.programs < min(BUSY_PROGRAMS, auto["programs"])
        if idle or auto["reads"] < reads:
            advice = (
                f"use `algorithm: auto` for this shape: its {auto['kernel']} kernel makes {auto['reads']} of these "
                f"{reads} passes over x, with {auto['programs']} programs"
            )
    return {
        "kernel": kernel,
        "why": why,
        "reads": reads,
        "programs": first.programs,
        "instructions_per_element": round(instructions_per_element(launches, shape.size), 1),
        "programs_per_multiprocessor": round(first.programs / MULTIPROCESSORS, 2),
        "backward": backward,
        "input": op_of(spec, backward).inputs[0].name,
        "launches": [asdict(launch) | {"programs_at_once": _programs_at_once(launch)} for launch in launches],
        "advice": advice,
    }


def show(console: Console, report: dict[str, Any]) -> None:
    console.print(f"kernel: {report['kernel']}\nwhy: {report['why']}")
    console.print(f"reads of {report['input']}: {report['reads'] or 'not known'}")
    console.print(f"instructions for each element: {report['instructions_per_element']}")
    at_once = report["launches"][0]["programs_at_once"]
    console.print(
        f"programs for each multiprocessor: {report['programs_per_multiprocessor']}, and {at_once} fit at once"
    )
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
    console.print(f"Compiled for sm_90, not run. An H100 has {MULTIPROCESSORS} multiprocessors.")
