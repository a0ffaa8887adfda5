"""Compiles C++ against the CPU model, and keeps the programs."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from codegen import model
from codegen.chips import Chip
from codegen.errors import CodegenError, KernelFault


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "softmax-codegen"


def compiler() -> str:
    found = shutil.which("g++")
    if found is None:
        raise CodegenError(
            "running Ascend C on the CPU model needs g++; install it, for example with `apt install g++`"
        )
    return found


@cache
def _model_digest() -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(model.INCLUDE.rglob("*.h")))).digest()


def build(files: Mapping[str, str], main: str, chip: Chip) -> Path:
    """The program made of `files`, of which `main` is compiled. Raises `KernelFault` if g++ refuses it."""
    command = [compiler(), *model.FLAGS, f"-D__NPU_ARCH__={chip.arch}"]
    key = hashlib.sha256(_model_digest() + repr((command, main, sorted(files.items()))).encode()).hexdigest()
    program = cache_folder().absolute() / key[:32]
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text, encoding="utf-8")
            command += [f"-I{model.INCLUDE}", "-x", "c++", main, "-o", "program"]
            done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
            if done.returncode != 0:
                lines = done.stderr.replace(f"{model.INCLUDE}/", "").splitlines()
                telling = [line for line in lines if "error" in line or "required from here" in line] or lines
                raise KernelFault("[does-not-compile] " + "\n".join(telling[:6]))
            os.replace(Path(folder, "program"), program)
    return program
