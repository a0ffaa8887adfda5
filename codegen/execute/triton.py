"""Runs a spec's Triton module, on a GPU if there is one and otherwise on the interpreter, or compiles it."""

import atexit
import hashlib
import importlib.util
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from codegen.dtypes import DType
from codegen.errors import CodegenError, InputError, KernelFault
from codegen.execute.arrays import Array, Shape
from codegen.execute.build import cache_folder
from codegen.spec import AdjustPair, Pair, Spec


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


class _Worker:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.process: subprocess.Popen[bytes] | None = None
        self.lock = Lock()
        atexit.register(self.stop)

    def ask(self, request: str, *arguments: object) -> Any:
        with self.lock:
            process = self.process = self.process or self.start()
            assert process.stdin and process.stdout
            try:
                pickle.dump((request, arguments), process.stdin)
                process.stdin.flush()
                outcome, answer = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError):
                self.stop()
                raise KernelFault(f"[crash] Triton's process ended with status {process.returncode}") from None
            except BaseException:  # an interrupt: the answer that is still to come belongs to no later request
                self.stop()
                raise
        if outcome != "ok":
            raise (InputError if outcome == "refused" else KernelFault)(answer)
        return answer

    def start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "codegen.execute.triton_worker", self.mode]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        home = Path(__file__).parents[2]  # -m searches the working directory first, and the user's may hold anything
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, cwd=home)

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


_RUNNER, _COMPILER = _Worker("run"), _Worker("compile")


class TritonProgram:
    def __init__(self, spec: Spec, files: Mapping[str, str]) -> None:
        if not (importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
            raise CodegenError("the triton target needs torch and triton; install them with `pip install torch triton`")
        name = f"{spec.name}.py"
        if name not in files:
            raise KernelFault(f"[missing-file] there is no {name}")
        self.spec = spec
        # Triton reads a kernel's source from its file.
        path = cache_folder().absolute() / hashlib.sha256(files[name].encode()).hexdigest()[:32] / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(files[name].encode())
            os.replace(file.name, path)
        self.path = str(path)

    def where(self) -> str:
        return str(_RUNNER.ask("where"))

    def softmax(self, pair: Pair, x: Array) -> Array:
        """Along axis 1. Raises `InputError` if the module refuses the shape."""
        y: Array = _RUNNER.ask("softmax", self.path, self.spec.op, x, pair.output)
        return y

    def gradient(self, pair: Pair, x: Array, dy: Array) -> Array:
        dx: Array = _RUNNER.ask("gradient", self.path, self.spec.op, x, pair.input, pair.output, dy)
        return dx

    def adjust(self, pair: AdjustPair, res: Array, maxima: Array) -> tuple[Array, bool]:
        result: tuple[Array, bool] = _RUNNER.ask("adjust", self.path, res, pair.res, maxima)
        return result

    def compile(self, pair: Pair, shape: Shape, architecture: str = "sm_90") -> list[Compiled]:
        return self._compile(architecture, "_forward", (tuple(shape), pair.input), 1, pair.output)

    def compile_backward(self, pair: Pair, shape: Shape, architecture: str = "sm_90") -> list[Compiled]:
        tensors = [(tuple(shape), pair.output)] * 2 + [((1,), None)] * bool(self.spec.adjust)
        return self._compile(architecture, "_backward", *tensors, 1, pair.input)

    def compile_adjust(self, pair: AdjustPair, res: Array, maxima: Array) -> list[Compiled]:
        return self._compile("sm_90", "_forward", (res.shape, pair.res), (maxima.shape, pair.max))

    def _compile(
        self, architecture: str, function: str, *arguments: tuple[object, object] | DType | int
    ) -> list[Compiled]:
        return [
            Compiled(**launch) for launch in _COMPILER.ask("compile_for", self.path, architecture, function, arguments)
        ]
