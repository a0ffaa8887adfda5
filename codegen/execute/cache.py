"""Keeps built files between commands. A cache that cannot be used or trusted costs time, and nothing else."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from codegen import disk
from codegen.errors import Trouble
from codegen.execute import children


def kept(key: str, name: str, make: Callable[[Path], object]) -> Path:
    """The file that `make` writes at the path it is given, in a folder where it may also write others."""
    entry = hashlib.sha256(key.encode()).hexdigest()[:32] + ".d"
    with suppress(OSError, RuntimeError, Trouble):
        folder = disk.cache_folder()
        # Programs are run from here, so another user's folder will not do.
        if folder.stat().st_uid == os.getuid() and not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
            return _kept_in(folder / entry, name, make)
    return _kept_in(_private_folder() / entry, name, make)


def stored(name: str, text: str) -> Path:
    """A file with this name and text."""
    return kept(repr((name, text)), name, lambda path: path.write_bytes(text.encode()))


@cache
def _private_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="softmax-codegen-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _fingerprint(path: Path) -> bytes:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()} executable: {os.access(path, os.X_OK)}".encode()


def _kept_in(folder: Path, name: str, make: Callable[[Path], object]) -> Path:
    folder.mkdir(exist_ok=True)
    path, fingerprint = folder / name, folder / "fingerprint"
    # Processes that want the same file share one build.
    with FileLock(folder / "lock").acquire(disk.LOCK_SECONDS, cancel_check=children.is_stopped):
        if not (path.is_file() and fingerprint.is_file() and fingerprint.read_bytes() == _fingerprint(path)):
            with disk.replacing(path) as staged:
                make(staged)
            fingerprint.write_bytes(_fingerprint(path))
    return path
