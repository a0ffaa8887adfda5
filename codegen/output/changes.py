"""What regenerating would do to a spec's output folder. Nothing here writes."""

import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from codegen import guide, header
from codegen.header import State

KEPT_EDITS = "kept-edits"


@dataclass(frozen=True)
class Changes:
    folder: Path
    written: dict[Path, bytes] = field(default_factory=dict)
    unchanged: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    stale: list[Path] = field(default_factory=list)  # those of `written` that differ by more than the spec's path
    foreign: list[Path] = field(default_factory=list)  # those of `written` where something else is in the way
    to_keep: dict[Path, State] = field(default_factory=dict)  # written or removed, and maybe edited
    copies: dict[Path, Path] = field(default_factory=dict)  # where `update` has kept each of them


def compare(folder: Path, files: Mapping[str, str]) -> Changes:
    changes = Changes(folder)
    for name, text in files.items():
        path, new = folder / name, text.encode()
        old = path.read_bytes() if path.is_file() else b""
        in_the_way = os.path.lexists(path) and not _is_ours(path)
        # Users who have written their own README keep it.
        if header.normalised(old) == new or (in_the_way and name == guide.NAME):
            changes.unchanged.append(path)
            continue
        changes.written[path] = new
        if in_the_way:
            changes.foreign.append(path)
        if not header.same_but_for_the_path(old, new):
            changes.stale.append(path)
    wanted = {folder / name for name in files}
    changes.removed.extend(
        path
        for path in sorted(folder.rglob("*"))
        if path not in wanted and KEPT_EDITS not in path.relative_to(folder).parts and _is_ours(path)
    )
    for path in filter(_is_ours, [*changes.written, *changes.removed]):
        if (state := header.state(path.read_bytes())) is not State.INTACT:
            changes.to_keep[path] = state
    return changes


def _is_ours(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    with path.open("rb") as file:
        return header.is_ours(file.read(64))


def diff(changes: Changes) -> Iterator[str]:
    """A unified diff from the disk to the generated text."""
    for path in [*changes.stale, *changes.removed]:
        state = "left over" if path in changes.removed else "changed" if path.exists() else "missing"
        old = header.normalised(path.read_bytes()).decode(errors="replace") if path.is_file() else ""
        new = changes.written.get(path, b"").decode()
        lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"{path} ({state})", str(path))
        yield from (line if line.endswith("\n") else line + "\n" for line in lines)
