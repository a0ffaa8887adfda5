"""Writes all of the output or none of it, and keeps a copy of each edited file that it replaces.

Each file is written aside and renamed into place, so none is ever seen half-written. An error or Ctrl-C puts the old
files back. A run that is killed leaves some old files and some new ones, and the next run completes the work.
"""

import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from codegen.errors import CodegenError
from codegen.output.changes import KEPT_EDITS, Changes, compare

_STAGING = ".staging-"


def update(out: Path, outputs: Mapping[str, Mapping[str, str]]) -> list[Changes]:
    """`outputs` has the files of each folder under `out`."""
    with ExitStack() as at_the_end, ExitStack() as undo:
        _make_folder(out, undo)
        _wait_for_other_runs(out, at_the_end)
        batch = [compare(out / name, files) for name, files in outputs.items()]
        if foreign := [path for changes in batch for path in changes.foreign]:
            text = "was not written by softmax-codegen, so it stays; move it away, or choose another --out"
            raise CodegenError("\n".join(f"{path}: {text}" for path in foreign))
        _clear_staging(out)
        for changes in batch:
            if changes.written or changes.removed:
                staging = Path(at_the_end.enter_context(tempfile.TemporaryDirectory(prefix=_STAGING, dir=out)))
                _keep_edits(changes, staging, undo)
                _swap_in(changes, staging, undo)
        undo.pop_all()
        for changes in batch:
            for path in changes.removed:
                for parent in path.relative_to(changes.folder).parents:
                    _remove_if_empty(changes.folder / parent)
    return batch


def _wait_for_other_runs(out: Path, at_the_end: ExitStack) -> None:
    """A parallel build may start several. Each would take the others' staging folders for left-overs."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # some network file systems cannot lock a folder
            descriptor = os.open(out, os.O_RDONLY)
            at_the_end.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _clear_staging(out: Path) -> None:
    """Removes what a killed run left behind."""
    for folder in out.glob(f"{_STAGING}*"):
        with suppress(OSError):  # it is another user's, or no folder
            if all(re.fullmatch(r"\d+\.(old|new)", name) for name in os.listdir(folder)):
                shutil.rmtree(folder)


def _keep_edits(changes: Changes, staging: Path, undo: ExitStack) -> None:
    """Each run has a numbered folder of its own. The added suffix hides a copy from builds and from imports."""
    numbered = (changes.folder / KEPT_EDITS / str(number) for number in itertools.count(1))
    folder = next(folder for folder in numbered if not os.path.lexists(folder))
    for path in changes.to_keep:
        copy = changes.copies[path] = folder / f"{path.relative_to(changes.folder)}.kept"
        _make_folder(copy.parent, undo)
        undo.callback(_remove_needless_copy, copy, path)
        os.replace(shutil.copy2(path, staging / "0.new"), copy)


def _remove_needless_copy(copy: Path, path: Path) -> None:
    if copy.exists() and path.exists() and copy.read_bytes() == path.read_bytes():
        copy.unlink()


def _swap_in(changes: Changes, staging: Path, undo: ExitStack) -> None:
    for index, path in enumerate([*changes.written, *changes.removed]):
        old, new = staging / f"{index}.old", staging / f"{index}.new"
        _make_folder(path.parent, undo)
        # The way back is noted first, because Ctrl-C may come between any two lines.
        if path.exists():
            undo.callback(os.replace, shutil.copy2(path, old), path)
        else:
            undo.callback(path.unlink, missing_ok=True)
        if path in changes.written:
            new.write_bytes(changes.written[path])
            os.replace(new, path)
        else:
            path.unlink()


def _make_folder(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, undo)
        undo.callback(_remove_if_empty, folder)
        folder.mkdir(exist_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
