"""Reads an output folder, with whatever edits a user has made to it."""

from pathlib import Path

from codegen.errors import InputError
from codegen.spec import Spec


def read_sources(spec: Spec, target: str, folder: Path) -> dict[str, str]:
    """A target's files from the spec's output folder, or from the `--out` folder above it."""
    for candidate in (folder / Path(spec.source).stem / target, folder / target):
        if candidate.is_dir():
            paths = [path for path in candidate.rglob("*") if path.suffix in (".h", ".hpp", ".inc", ".asc", ".py")]
            return {p.relative_to(candidate).as_posix(): p.read_text("utf-8-sig", "replace") for p in paths}
    raise InputError(f"{folder} has no folder {target}; give the spec's output folder, or choose with --target")
