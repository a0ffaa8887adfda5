"""How every command writes a file: aside, and then renamed into place, so that it is never seen half-written."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

LOCK_SECONDS = 120  # a process that holds a lock for longer is taken to be suspended


def cache_folder() -> Path:
    """Raises `RuntimeError` if the user has no home folder."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "softmax-codegen"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _prefix(path: Path) -> str:
    return f".staging-{zlib.crc32(os.fsencode(path.name)):08x}-"


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """A temporary folder beside `path`."""
    with tempfile.TemporaryDirectory(prefix=_prefix(path), dir=path.parent) as folder:
        yield Path(folder)


def clear_staging(path: Path) -> None:
    """Removes those folders, which a killed run leaves behind."""
    for folder in path.parent.glob(f"{_prefix(path)}*"):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path, beside: Path | None = None) -> Iterator[Path]:
    """What the block writes at the path that it is given then takes the place of `path`."""
    with staging(beside or path) as folder:
        yield folder / path.name
        os.replace(folder / path.name, path)


def place(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Writes the files that are missing or differ."""
    for name, content in files.items():
        path, data = folder / name, content.encode() if isinstance(content, str) else content
        if not (path.is_file() and path.read_bytes() == data):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as staged:
                staged.write_bytes(data)
