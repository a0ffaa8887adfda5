"""Builds the library of an NPU package, with CANN or on the CPU model, and the stand-in for torch_npu. Keeps them."""

import importlib.metadata
import importlib.util
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from codegen import header, model
from codegen.chips import Chip
from codegen.disk import place
from codegen.errors import CodegenError, Trouble
from codegen.execute import cache, children
from codegen.execute.build import compiler

LIBRARY = "libkernels.so"
SECONDS = 120
_STAND_IN = model.FOLDER / "torch_npu"


def stand_in() -> Path:
    """A folder that holds a package `torch_npu`, laid out as the real one is."""
    files = _files_in(_STAND_IN)
    command = [*_torch_compiler(), f"-I{model.INCLUDE}", "-shared", "-Wl,-soname,libtorch_npu.so"]

    def make(library: Path) -> None:
        _run([*command, _STAND_IN / "library.cpp", "-o", library, *_torch_libraries()], library.parent)

    sources = {name: data for name, data in files.items() if not name.endswith(".py")}
    library = cache.kept(_key(command, sources), "libtorch_npu.so", make)
    version = f"__version__ = {importlib.metadata.version('torch').partition('+')[0]!r}\n"
    place(library.parent / "torch_npu", {**files, "lib/libtorch_npu.so": library.read_bytes(), "version.py": version})
    return library.parent


def on_the_model(files: Mapping[str, str], chip: Chip) -> Path:
    """The library of one Ascend folder. The binding's text is the same for every spec, so they share its object."""
    built: dict[str, Path] = {}
    builds = [
        lambda: built.update(binding=_binding(files)),
        lambda: built.update(entries=_entries(files, chip)),
        lambda: built.update(stand_in=stand_in() / "torch_npu/lib/libtorch_npu.so"),
    ]
    children.together(builds, threads=len(builds))
    inputs = [built["binding"], built["entries"], built["stand_in"]]

    def link(library: Path) -> None:
        _run([*compiler(), "-shared", *inputs, "-o", library, *_torch_libraries()], library.parent)

    # Each input lies in a folder that is named after all that went into it.
    return cache.kept(repr((inputs, header.without(files["pytorch/__init__.py"]))), LIBRARY, link)


def with_cann(files: Mapping[str, str]) -> Path:
    """The library of one Ascend folder, built by its own CMake project as pip would build it."""
    if not shutil.which("cmake"):
        raise Trouble("building with CANN needs cmake; install it with `pip install cmake`")

    def make(library: Path) -> None:
        place(library.parent, files)
        options = ["-DCMAKE_BUILD_TYPE=Release", f"-DPython_EXECUTABLE={sys.executable}"]
        _run(["cmake", "-S", "pytorch", "-B", "build", *options], library.parent)
        _run(["cmake", "--build", "build", "--parallel"], library.parent)
        os.replace(library.parent / "build" / LIBRARY, library)

    cann = os.path.realpath(os.environ.get("ASCEND_HOME_PATH", "/"))
    torch_npu = _folder_of("torch_npu")
    return cache.kept(_key(cann, torch_npu, os.path.getmtime(torch_npu), files), LIBRARY, make)


def _binding(files: Mapping[str, str]) -> Path:
    sources = {name: header.without(files[f"pytorch/{name}"]) for name in ("binding.cpp", "entries.h")}
    command = [*_torch_compiler(), "-c", "binding.cpp"]

    def make(binding: Path) -> None:
        place(binding.parent, sources)
        _run([*command, "-o", binding], binding.parent)

    return cache.kept(_key(command, sources, _files_in(_STAND_IN / "include")), "binding.o", make)


def _entries(files: Mapping[str, str], chip: Chip) -> Path:
    """Hidden symbols give each library a model of its own, which lets both chips share a process."""
    sources = {name: text for name, text in files.items() if name.endswith((".h", ".asc"))}
    flags = [*model.FLAGS, "-fvisibility=hidden", f"--npu-arch=dav-{chip.arch}"]
    command = [*compiler(), *flags, *shlex.split(os.environ.get("ASCFLAGS", ""))]

    def make(entries: Path) -> None:
        place(entries.parent, sources)
        _run(["sh", model.FOLDER / "cmake/compile.sh", "pytorch/entries.asc", *command, "-o", entries], entries.parent)

    code = {name: header.without(text) for name, text in sources.items()}
    return cache.kept(_key(command, code, _files_in(model.INCLUDE)), "entries.o", make)


def _folder_of(package: str) -> Path:
    found = importlib.util.find_spec(package)
    if not (found and found.origin):
        raise CodegenError(f"this needs {package}; install it with `pip install {package}`")
    return Path(found.origin).parent


def _torch_compiler() -> list[str]:
    """Nearly all of the time is the model's, so the code around it is not optimised, and compiles sooner."""
    torch = _folder_of("torch")
    headers = torch / "include" if (torch / "include/ATen").exists() else Path(sys.prefix, "include")  # as in conda
    includes = [f"-I{_STAND_IN}/include", "-isystem", str(headers)]
    return [*compiler(), "-std=c++20", "-O0", "-fPIC", "-fvisibility=hidden", *includes]


def _torch_libraries() -> list[str]:
    return [f"-L{_folder_of('torch')}/lib", "-lc10", "-ltorch_cpu"]


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".h", ".cpp"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _key(*inputs: object) -> str:
    """Every piece shares the model's device with the others, and must match the torch that is installed."""
    runtime = _files_in(model.INCLUDE / "acl"), (model.INCLUDE / "machine/device.h").read_bytes()
    return repr((importlib.metadata.version("torch"), runtime, inputs))


def _run(command: Sequence[str | Path], folder: Path) -> None:
    done = children.run(list(map(str, command)), "", folder, SECONDS, {"LC_ALL": "C", "TMPDIR": str(folder)})
    if done.status != 0:
        who = f"building for the NPU, {command[0]}"
        messages = (done.output + done.errors).splitlines()
        first = next((index for index, line in enumerate(messages) if "error" in line.lower()), 0)
        summary = "\n".join(messages[first : first + 12])
        raise children.shortage(who, done.errors) or Trouble(f"{who} failed with status {done.status}:\n{summary}")
