"""Writes a file that the user named."""

import io
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from codegen.errors import InputError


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
    staged = target.with_name(f".saving-{zlib.crc32(os.fsencode(target.name)):08x}")
    staged.unlink(missing_ok=True)  # a run that was killed may have left it
    try:
        with staged.open("xb") as file:
            write(file)
        if target.exists():
            shutil.copymode(target, staged)
        os.replace(staged, target)
    finally:
        staged.unlink(missing_ok=True)
