"""Runs one target's checks, and keeps what came of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock

from codegen.arguments.shapes import UserShape
from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.errors import InputError, KernelFault
from codegen.execute import children
from codegen.execute.ascend import programs
from codegen.execute.pytorch.package import PackageProgram
from codegen.execute.triton import Compiled, TritonProgram
from codegen.spec import Spec
from codegen.verify import ascend, demo, operator, triton
from codegen.verify.checks import Check
from codegen.verify.edits import Edits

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
    edits: Edits
    ran_on: str = "the CPU model"
    checks: list[Check] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    compiled: list[tuple[str, Shape, Compiled]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Checking:
    """Runs one target's checks, the cheapest first, so that a fault is shown on a small shape. Threads may share it."""

    def __init__(
        self, result: Result, files: Mapping[str, str], shapes: Sequence[UserShape], progress: Callable[..., None]
    ) -> None:
        self.result, self.files, self.shapes, self.progress = result, files, shapes, progress
        self._lock, self._waiting = Lock(), self._cheapest_first()

    def work(self) -> None:
        result = self.result
        while check := self._next():
            children.check_stopped()
            try:
                result.outcomes.append(Outcome(check, check.run()))
            except (KernelFault, InputError) as fault:
                result.outcomes.append(Outcome(check, None, str(fault)))
                result.failures.append(f"{check.pair}, {check.name}, shape {check.shape}: {fault}")
            self.progress(completed=len(result.outcomes), total=len(result.checks))

    def _next(self) -> Check | None:
        with self._lock:
            failures = [outcome.failure for outcome in self.result.outcomes if outcome.failure]
            has_hung = any("[hang]" in failure for failure in failures)  # each hang takes its whole time limit
            return None if has_hung or len(failures) >= MOST_FAILURES else next(self._waiting, None)

    def _cheapest_first(self) -> Iterator[Check]:
        result = self.result
        try:
            if result.target == "triton":
                program = TritonProgram(result.spec, self.files)
                result.ran_on = program.where()
                result.checks = list(triton.checks(program, self.shapes))
            else:
                result.checks = list(self._ascend_checks())
        except KernelFault as fault:
            result.failures.append(str(fault))
        yield from sorted(result.checks, key=lambda check: check.cost)

    def _ascend_checks(self) -> Iterator[Check]:
        spec, chip, edits = self.result.spec, CHIPS[self.result.target], self.result.edits
        built = programs(spec, chip, self.files)
        for program in built:
            yield from ascend.checks(program, self.shapes)
        if spec.aclnn:
            yield from operator.checks(built, self.files)
        if edits.in_package:
            yield from triton.package_checks(PackageProgram(spec, chip, self.files))
        if edits.in_demo:
            yield from demo.checks(spec, chip, self.files)


def compile_for_gpus(result: Result, files: Mapping[str, str]) -> None:
    try:
        result.compiled += triton.compiled(TritonProgram(result.spec, files))
    except (KernelFault, InputError) as fault:
        result.failures.append(f"compiling for a GPU: {fault}")
