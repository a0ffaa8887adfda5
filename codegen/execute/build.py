"""Compiles C++ against the CPU model, and keeps the programs."""

import functools
import hashlib
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from codegen import disk, model
from codegen.chips import Chip
from codegen.errors import CodegenError, KernelFault, Trouble
from codegen.execute import cache, children

SECONDS = 60
RUNNER = '#include "runner.h"'  # the whole model; g++ can take it precompiled where it comes first
PLAIN_BUILDS = 2  # precompiling the model takes as long as one build, and saves a third of each later one

_builds: Counter[tuple[str, ...]] = Counter()  # of this process, by their command


def compiler() -> list[str]:
    """`CXX`, which may have several words as in `ccache g++`, or else g++."""
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise Trouble(f"CXX cannot be read as a command: {error}") from None
    name, *options = chosen or ["g++"]
    if found := shutil.which(name):
        return [os.path.abspath(found), *options]
    if chosen:
        raise Trouble(f"CXX names {name}, which is not a program here; mend it, or unset it to use g++")
    raise Trouble("running Ascend C on the CPU model needs g++; install it with `apt install g++`, or set CXX")


@functools.cache
def _model_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(model.INCLUDE.rglob("*.h")))).hexdigest()


def build(files: Mapping[str, str], main: str, chip: Chip, flags: Sequence[str] = ()) -> Path:
    """The program made of `files`, of which `main` is compiled. Raises `KernelFault` if the compiler refuses it."""
    command = [*compiler(), *model.FLAGS, f"-D__NPU_ARCH__={chip.arch}", *flags]

    def make(program: Path) -> None:
        disk.place(program.parent, files)
        _builds[tuple(command)] += RUNNER in files[main]
        quicker = _precompiled(tuple(command)) if _builds[tuple(command)] > PLAIN_BUILDS else []
        done = _compile([*command, *quicker], program.parent, main, "-o", program.name)
        if done.status != 0 or not program.is_file():
            raise _blame(command, program.parent, done)

    key = _model_digest(), command, os.path.getmtime(command[0]), main, sorted(files.items())
    return cache.kept(repr(key), "program", make)


@functools.cache
def _precompiled(command: tuple[str, ...]) -> list[str]:
    """The flag with which g++ finds the model precompiled. If that file is gone or unfit, g++ reads the headers."""

    def make(path: Path) -> None:
        path.with_name("model.h").write_text(RUNNER)
        if _compile(command, path.parent, "-c", "-x", "c++-header", "model.h", "-o", path.name).status:
            raise Trouble("the model cannot be precompiled")

    with suppress(Trouble):
        key = repr((_model_digest(), model.INCLUDE, command, os.path.getmtime(command[0])))
        return [f"-I{cache.kept(key, 'runner.h.gch', make).parent}"]
    return []


def _compile(command: Sequence[str], folder: Path, *arguments: str, text: str = "") -> children.Ended:
    environment = {"LC_ALL": "C", "TMPDIR": str(folder)}  # messages that we can read, and no files left behind
    return children.run([*command, f"-I{model.INCLUDE}", "-x", "c++", *arguments], text, folder, SECONDS, environment)


def _blame(command: Sequence[str], folder: Path, done: children.Ended) -> CodegenError:
    """It is the kernel's fault only if the compiler points to a place, and can compile the model alone."""
    who = f"the compiler {command[0]}"
    lines = [line for line in done.errors.splitlines() if not re.match(r"\s*\d*\s*\|", line)]  # without quoted source
    messages = "\n".join(lines)
    if trouble := children.shortage(who, messages):
        return trouble
    telling = [line for line in lines if re.search("error|required from here|undefined reference", line)] or lines
    summary = "\n".join(telling[:6]).replace(f"{model.INCLUDE}/", "")
    place = re.search(r"^(.*):\d+: (fatal )?error: |undefined reference", messages, re.MULTILINE)
    if done.status != 1 or not place or re.search("internal compiler error|signal terminated", messages):
        return Trouble(f"{who} failed with status {done.status}, which is no fault of the kernel. {summary}".strip())
    in_our_files = place[1] and not os.path.isabs(place[1])
    if not in_our_files and _compile(command, folder, "-fsyntax-only", "-", text='#include "kernel_operator.h"').status:
        return Trouble(f"{who} cannot compile the CPU model; set CXX to a g++ that has C++17. {summary}")
    return KernelFault(f"[does-not-compile] {summary}{_not_modelled(messages)}")


def _not_modelled(messages: str) -> str:
    """The compiler's words for a call that the model lacks make it look like a slip in the kernel."""
    name = r"'([A-Z]\w*)'"
    unknown = re.search(rf"{name} (?:was not declared|is not a member of|that depend)|no member named {name}", messages)
    if not unknown:
        return ""
    return (
        f"\nThe CPU model has no {unknown[1] or unknown[2]} for this chip. If that is a call of Ascend C, the vendor's "
        f"compiler may still accept it. The modelled calls are listed at the top of {model.INCLUDE}/kernel_operator.h"
    )
