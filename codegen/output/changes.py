"""What regenerating would do to a spec's output folder. Nothing here writes."""

import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from codegen import guide, header

KEPT_EDITS = "kept-edits"


@dataclass(frozen=True)
class Changes:
    folder: Path
    written: dict[Path, bytes] = field(default_factory=dict)
    unchanged: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    stale: list[Path] = field(default_factory=list)  # those of `written` that differ by more than the spec's path
    foreign: list[Path] = field(default_factory=list)  # those of `written` where something else is in the way
    to_keep: list[Path] = field(default_factory=list)  # written or removed, and edited
    copies: dict[Path, Path] = field(default_factory=dict)  # where `update` has kept each of them


def compare(folder: Path, files: Mapping[str, str]) -> Changes:
    changes = Changes(folder)
    for name, text in files.items():
        path = folder / name
        old = _text(path)
        in_the_way = os.path.lexists(path) and (path.is_symlink() or not header.is_in(old))
        # Users who have written their own README keep it.
        if old == text or (in_the_way and name == guide.NAME):
            changes.unchanged.append(path)
            continue
        changes.written[path] = text.encode()
        if in_the_way:
            changes.foreign.append(path)
        if not header.same_but_for_the_path(old, text):
            changes.stale.append(path)
    wanted = {folder / name for name in files}
    changes.removed.extend(
        path
        for path in sorted(folder.rglob("*"))
        if path not in wanted and KEPT_EDITS not in path.relative_to(folder).parts and _is_left_over(path)
    )
    changes.to_keep.extend(
        path for path in [*changes.written, *changes.removed] if path.is_file() and not header.is_intact(_text(path))
    )
    return changes


def _text(path: Path, most_bytes: int = -1) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return header.decoded(file.read(most_bytes))


def _is_left_over(path: Path) -> bool:
    """A file with more than comments above our header is the user's own, with some of ours pasted into it."""
    start = _text(path, header.MOST_BYTES)
    return not path.is_symlink() and header.without(start) != start


def diff(changes: Changes) -> Iterator[str]:
    """A unified diff from the disk to the generated text."""
    for path in [*changes.stale, *changes.removed]:
        state = "left over" if path in changes.removed else "changed" if path.exists() else "missing"
        old, new = _text(path), changes.written.get(path, b"").decode()
        lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"{path} ({state})", str(path))
        yield from (line if line.endswith("\n") else line + "\n" for line in lines)
