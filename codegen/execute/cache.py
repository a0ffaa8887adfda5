"""Keeps built files between commands. A cache that cannot be used or trusted costs time, and nothing else."""

import atexit
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from codegen.errors import Trouble
from codegen.execute import children


def kept(key: str, name: str, make: Callable[[Path], object]) -> Path:
    """The file that `make` writes at the path it is given, in a folder where it may also write others."""
    entry = hashlib.sha256(key.encode()).hexdigest()[:32] + ".d"
    with suppress(OSError, RuntimeError, Trouble):  # RuntimeError: the user has no home folder
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "softmax-codegen"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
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
    path = folder / name
    # The lock on the fingerprint lets processes that want the same file share one build.
    with (folder / "fingerprint").open("a+b", buffering=0) as fingerprint:
        _lock(fingerprint.fileno())
        fingerprint.seek(0)
        if not (path.is_file() and fingerprint.read() == _fingerprint(path)):
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                make(Path(scratch, name))
                os.replace(Path(scratch, name), path)
            fingerprint.truncate(0)
            fingerprint.write(_fingerprint(path))
    return path


def _lock(file: int) -> None:
    """Polls, since a thread that blocks could not be stopped. Gives up on a holder that seems to be suspended."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        children.check_stopped()
        time.sleep(0.05)
    raise TimeoutError("another process holds the cache")
