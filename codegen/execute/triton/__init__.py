"""Runs a spec's Triton module, on a GPU if there is one and otherwise on the interpreter, or compiles it."""

import importlib.metadata
import importlib.util
import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache as once
from pathlib import Path
from typing import Any

from codegen.arrays import Shape
from codegen.errors import CodegenError, KernelFault, Trouble
from codegen.execute import cache
from codegen.execute.pytorch.program import SECONDS, ModuleProgram, Setup
from codegen.execute.pytorch.views import View
from codegen.execute.worker import Worker, Workers
from codegen.ops.parts import AnyPair, calls_of
from codegen.spec import Spec

COMPILE_SECONDS = 120


@dataclass(frozen=True)
class Compiled:
    """One launch, as the compiler left it."""

    name: str
    programs: int
    tile: list[int]
    warps: int
    registers: int
    spilled_bytes: int
    load_bits: int  # of the widest access to global memory
    store_bits: int
    shared_bytes: int
    instructions: float = 0  # that one thread issues, with loops counted by their trips; for NVIDIA only


_RUNNER = Workers(2, "Triton's process", "codegen.execute.triton.child", "run")
_COMPILER = Worker("Triton's compiler", "codegen.execute.triton.child", "compile")


@once
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Triton's cache. The user's own may be damaged or read-only, and Triton stops at either."""
    return tempfile.TemporaryDirectory(prefix="softmax-codegen-", ignore_cleanup_errors=True)


class TritonProgram(ModuleProgram):
    def __init__(self, spec: Spec, files: Mapping[str, str]) -> None:
        if not (importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
            raise CodegenError(
                "the triton target needs torch and triton; install them with `pip install torch triton`, "
                "or choose an Ascend target with --target"
            )
        name = f"{spec.name}.py"
        if name not in files:
            raise KernelFault(f"[missing-file] there is no {name}")
        super().__init__(spec)
        self.text = files[name]
        self.path = str(cache.stored(name, self.text))  # Triton reads a kernel's source from its file

    def where(self) -> str:
        return str(_RUNNER.ask("where", seconds=SECONDS))

    def compile(
        self,
        pair: AnyPair,
        shape: Shape | View,
        architecture: str = "sm_90",
        mask: Sequence[int] | None = None,
        reduction: str = "none",
        options: Mapping[str, float] | None = None,
        backward: bool = False,
    ) -> list[Compiled]:
        """A view is that of the first input: x, or for softmax's backward dy.

        `mask` is the mask's sizes. By default it broadcasts over the heads.
        """
        view = self._view(pair, shape)
        return self._compile(architecture, self.spec, pair, view, mask, reduction, options or {}, backward)

    def _view(self, pair: AnyPair, shape: Shape | View) -> View:
        if isinstance(shape, View):
            return shape
        if self.spec.hides_elements:
            queries = math.gcd(shape.a1, shape.r)
            return View.ordered((shape.a1 // queries, queries, shape.r), -1)
        return View.ordered(calls_of(self.spec).sizes(self.spec, pair, shape)[self.op.inputs[0].name])

    def _run(self, function: str, setup: Setup, elements: int, *arguments: object) -> Any:
        request = self.path, _scratch().name, dict(setup.constants), setup.view, function, arguments
        return _RUNNER.ask("run", *request, seconds=setup.limit(elements))

    def _compile(self, architecture: str, *arguments: object) -> list[Compiled]:
        def make(path: Path) -> None:
            request = self.path, _scratch().name, architecture, *arguments
            try:
                launches = _COMPILER.ask("compile_for", *request, seconds=COMPILE_SECONDS)
            except KernelFault as fault:
                if str(fault).startswith("[crash]") or "CompilerTrouble" in str(fault):
                    cause = str(fault).rpartition("CompilerTrouble: ")[2]
                    raise Trouble(f"Triton's compiler failed, which is no fault of the kernel: {cause}") from None
                raise
            path.write_text(json.dumps(launches))

        tools = (
            importlib.metadata.version("triton"),
            *(Path(__file__).with_name(name).read_text() for name in ("child.py", "compiler.py")),
        )
        kept = cache.kept(repr((self.text, tools, architecture, arguments)), "launches.json", make)
        return [Compiled(**launch) for launch in json.loads(kept.read_text())]
