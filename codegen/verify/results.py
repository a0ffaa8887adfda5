"""Runs one target's checks, and keeps what came of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.errors import InputError, KernelFault
from codegen.execute import children
from codegen.execute.ascend import programs
from codegen.execute.shapes import Typed
from codegen.execute.triton import Compiled, TritonProgram
from codegen.spec import Spec
from codegen.verify import ascend, triton
from codegen.verify.checks import Check

MOST_FAILURES = 3  # more seldom tell anything new


@dataclass(frozen=True)
class Outcome:
    check: Check
    ratio: float | None  # the worst error over its bound; None after a refusal or a failure
    failure: str = ""


@dataclass
class Result:
    spec: Spec
    target: str
    ran_on: str = "the CPU model"
    checks: list[Check] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    compiled: list[tuple[str, Shape, Compiled]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def run_checks(
    result: Result, files: Mapping[str, str], shapes: Sequence[Typed] = (), progress: Callable[..., None] | None = None
) -> Result:
    try:
        if result.target == "triton":
            program = TritonProgram(result.spec, files)
            result.ran_on = program.where()
            checks = list(triton.checks(program, shapes))
        else:
            built = programs(result.spec, CHIPS[result.target], files)
            checks = [check for program in built for check in ascend.checks(program, shapes)]
    except KernelFault as fault:
        result.failures.append(str(fault))
        return result
    # The cheapest come first, so that a fault is shown on a small shape.
    result.checks = checks
    for done, check in enumerate(sorted(checks, key=lambda check: check.cost), 1):
        children.check_stopped()
        try:
            result.outcomes.append(Outcome(check, check.run()))
        except (KernelFault, InputError) as fault:
            result.outcomes.append(Outcome(check, None, str(fault)))
            result.failures.append(f"{check.pair}, {check.name}, shape {check.shape}: {fault}")
            if len(result.failures) >= MOST_FAILURES or "[hang]" in str(fault):  # each hang takes its whole time limit
                break
        if progress:
            progress(completed=done, total=len(checks))
    return result


def compile_for_sm90(result: Result, files: Mapping[str, str]) -> Result:
    try:
        result.compiled += triton.compiled(TritonProgram(result.spec, files))
    except (KernelFault, InputError) as fault:
        result.failures.append(f"compiling for sm_90: {fault}")
    return result
