"""Compares generated text with what is on disk, and brings the disk up to date without losing anything."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from codegen.errors import CodegenError
from codegen.rendering import SIGNATURE


@dataclass(frozen=True)
class Changes:
    """What regenerating would do to one spec's output folder."""

    folder: Path
    written: dict[Path, bytes]
    unchanged: list[Path]
    removed: list[Path]


def compare(folder: Path, files: Mapping[str, str]) -> Changes:
    wanted = {folder / name: text.encode() for name, text in files.items()}
    unchanged = [path for path, data in wanted.items() if path.is_file() and path.read_bytes() == data]
    written = {path: data for path, data in wanted.items() if path not in unchanged}
    removed = [path for path in sorted(folder.rglob("*")) if path not in wanted and _is_ours(path)]
    return Changes(folder, written, unchanged, removed)


def _is_ours(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(64).startswith((f"// {SIGNATURE}", f"# {SIGNATURE}"))


def diff(changes: Changes) -> Iterator[str]:
    """A unified diff from the disk to the generated text."""
    for path, data in (changes.written | dict.fromkeys(changes.removed, b"")).items():
        state = "left over" if path in changes.removed else "changed" if path.exists() else "missing"
        old = path.read_bytes().decode(errors="replace") if path.is_file() else ""
        lines = difflib.unified_diff(
            old.splitlines(True), data.decode().splitlines(True), f"{path} ({state})", str(path)
        )
        yield from (line if line.endswith("\n") else line + "\n" for line in lines)


def apply(batch: Sequence[Changes]) -> None:
    """Makes all of the changes or none."""
    foreign = [path for changes in batch for path in changes.written if os.path.lexists(path) and not _is_ours(path)]
    if foreign:
        text = "was not written by softmax-codegen, so it stays; move it away, or choose another --out"
        raise CodegenError("\n".join(f"{path}: {text}" for path in foreign))
    with ExitStack() as staging_folders, ExitStack() as undo:
        for changes in batch:
            if changes.written or changes.removed:
                _make_folder(changes.folder, undo)
                staging = tempfile.TemporaryDirectory(prefix=".staging-", dir=changes.folder.parent)
                _swap_in(changes, Path(staging_folders.enter_context(staging)), undo)
        undo.pop_all()
    for changes in batch:
        for folder in (
            parent for path in changes.removed for parent in path.parents if changes.folder in parent.parents
        ):
            with suppress(OSError):  # it still holds something
                folder.rmdir()


def _swap_in(changes: Changes, staging: Path, undo: ExitStack) -> None:
    """Each file is written aside and renamed into place, so none is ever seen half-written."""
    for index, path in enumerate([*changes.written, *changes.removed]):
        old, new = staging / f"{index}.old", staging / f"{index}.new"
        if path in changes.written:
            new.write_bytes(changes.written[path])
            _make_folder(path.parent, undo)
        if path.exists():
            shutil.copy2(path, old)
        if path in changes.written:
            os.replace(new, path)
        else:
            path.unlink()
        undo.callback(_restore, old, path)


def _restore(old: Path, path: Path) -> None:
    if old.exists():
        os.replace(old, path)
    else:
        path.unlink()


def _make_folder(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, undo)
        folder.mkdir()
        undo.callback(_remove_folder, folder)


def _remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # made by this run, so it holds nothing of the user's
