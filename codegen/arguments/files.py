"""The files and folders that a user names."""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from codegen import disk
from codegen.errors import InputError
from codegen.spec import Spec

_SUFFIXES = (".h", ".hpp", ".inc", ".asc", ".c", ".cc", ".cpp", ".py", ".cmake")
_BUILD_FILES = ("CMakeLists.txt", "pyproject.toml")
_NOT_SOURCE = ("CMakeCache.txt", "pyvenv.cfg")  # each marks a folder that a tool has written


def _sources_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_file() and (path.suffix in _SUFFIXES or path.name in _BUILD_FILES):
            yield path
        elif path.is_dir() and not path.is_symlink() and not any((path / mark).exists() for mark in _NOT_SOURCE):
            yield from _sources_in(path)


def read_sources(spec: Spec, target: str, folder: Path) -> dict[str, str]:
    """A target's files from the spec's output folder, or from the `--out` folder above it, with any edits."""
    for candidate in (folder / Path(spec.source).stem / target, folder / target):
        if candidate.is_dir():
            paths = list(_sources_in(candidate))
            return {p.relative_to(candidate).as_posix(): p.read_text("utf-8-sig", "replace") for p in paths}
    raise InputError(f"{folder} has no folder {target}; give the spec's output folder, or choose with --target")


def check_can_write(path: Path, option: str) -> None:
    """Called before the work, so that a slip in a path does not cost the result."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: {option} must be a file in a folder that exists")


def write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """The old file stays until the new one is whole."""
    if path.exists() and not path.is_file():  # a FIFO or a device, in which NumPy cannot seek
        whole = io.BytesIO()
        write(whole)
        path.write_bytes(whole.getbuffer())
        return
    target = Path(os.path.realpath(path))  # a symlink stays, and what it points to is replaced
    if target.is_symlink() or not target.parent.is_dir():
        raise InputError(f"{path} is a symlink that leads to no folder; give another file")
    disk.clear_staging(target)
    with disk.replacing(target) as staged, staged.open("wb") as file:
        write(file)
        if target.exists():
            shutil.copymode(target, staged)
