"""Writes all of the output or none of it, and keeps a copy of each edited file that it replaces.

An error or Ctrl-C puts the old files back. A run that is killed leaves some old files and some new ones, and the next
run completes the work.
"""

import itertools
import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from codegen import disk
from codegen.errors import CodegenError
from codegen.output.changes import KEPT_EDITS, Changes, compare


def update(out: Path, outputs: Mapping[str, Mapping[str, str]]) -> list[Changes]:
    """`outputs` has the files of each folder under `out`."""
    with ExitStack() as at_the_end, ExitStack() as undo:
        # A parallel build may start several runs, and they take turns. The lock is a file, so it is kept out of `out`.
        with suppress(OSError, RuntimeError):  # generating needs no cache
            at_the_end.enter_context(FileLock(disk.cache_folder() / "output.lock", disk.LOCK_SECONDS))
        _make_folder(out, undo)
        batch = [compare(out / name, files) for name, files in outputs.items()]
        if foreign := [path for changes in batch for path in changes.foreign]:
            text = "was not written by softmax-codegen, so it stays; move it away, or choose another --out"
            raise CodegenError("\n".join(f"{path}: {text}" for path in foreign))
        for changes in batch:
            disk.clear_staging(changes.folder)
            if changes.written or changes.removed:
                _keep_edits(changes, undo)
                _swap_in(changes, at_the_end.enter_context(disk.staging(changes.folder)), undo)
        undo.pop_all()
        for changes in batch:
            for path in changes.removed:
                for parent in path.relative_to(changes.folder).parents:
                    _remove_if_empty(changes.folder / parent)
    return batch


def _keep_edits(changes: Changes, undo: ExitStack) -> None:
    """Each run has a numbered folder of its own. The added suffix hides a copy from builds and from imports."""
    numbered = (changes.folder / KEPT_EDITS / str(number) for number in itertools.count(1))
    folder = next(folder for folder in numbered if not os.path.lexists(folder))
    for path in changes.to_keep:
        copy = changes.copies[path] = folder / f"{path.relative_to(changes.folder)}.kept"
        _make_folder(copy.parent, undo)
        undo.callback(_remove_needless_copy, copy, path)
        with disk.replacing(copy, beside=changes.folder) as staged:
            shutil.copy2(path, staged)


def _remove_needless_copy(copy: Path, path: Path) -> None:
    if copy.exists() and path.exists() and copy.read_bytes() == path.read_bytes():
        copy.unlink()


def _swap_in(changes: Changes, backups: Path, undo: ExitStack) -> None:
    for index, path in enumerate([*changes.written, *changes.removed]):
        _make_folder(path.parent, undo)
        # The way back is noted first, because Ctrl-C may come between any two lines.
        if path.exists():
            undo.callback(os.replace, shutil.copy2(path, backups / str(index)), path)
        else:
            undo.callback(path.unlink, missing_ok=True)
        if path in changes.written:
            with disk.replacing(path, beside=changes.folder) as staged:
                staged.write_bytes(changes.written[path])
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
