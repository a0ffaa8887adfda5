"""Runs one target's checks, and keeps what came of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.errors import InputError, KernelFault
from codegen.execute.ascend import AscendProgram
from codegen.execute.triton import Compiled, TritonProgram
from codegen.spec import Spec
from codegen.verify import ascend, triton
from codegen.verify.checks import Check

MOST_FAILURES = 3  # more seldom tell anything new, and a kernel that hangs is slow to fail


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
    outcomes: list[Outcome] = field(default_factory=list)
    compiled: list[tuple[str, Shape, Compiled]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def read_sources(spec: Spec, target: str, folder: Path) -> dict[str, str]:
    """A target's files from the spec's output folder, or from the `--out` folder above it."""
    for candidate in (folder / Path(spec.source).stem / target, folder / target):
        if candidate.is_dir():
            paths = [path for path in candidate.rglob("*") if path.suffix in (".h", ".hpp", ".inc", ".asc", ".py")]
            return {p.relative_to(candidate).as_posix(): p.read_text("utf-8-sig", "replace") for p in paths}
    raise InputError(f"{folder} has no folder {target}; give the spec's output folder, or choose with --target")


def run_checks(result: Result, files: Mapping[str, str], progress: Callable[..., None] | None = None) -> Result:
    try:
        if result.target == "triton":
            program = TritonProgram(result.spec, files)
            result.ran_on = program.where()
            checks = list(triton.checks(program))
        else:
            checks = list(ascend.checks(AscendProgram(result.spec, CHIPS[result.target], files)))
    except KernelFault as fault:
        result.failures.append(str(fault))
        return result
    for done, check in enumerate(checks, 1):
        try:
            result.outcomes.append(Outcome(check, check.run()))
        except (KernelFault, InputError) as fault:
            result.outcomes.append(Outcome(check, None, str(fault)))
            result.failures.append(f"{check.pair}, {check.name}, shape {check.shape}: {fault}")
            if len(result.failures) >= MOST_FAILURES:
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
