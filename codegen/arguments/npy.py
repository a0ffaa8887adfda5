"""The `.npy` files of the `run` command."""

import io
from pathlib import Path
from tokenize import TokenError

import numpy as np

from codegen.arguments.files import write_whole
from codegen.arrays import Array, Arrays
from codegen.dtypes import DType
from codegen.errors import InputError


def load(path: Path) -> Array:
    with path.open("rb") as file:
        if not (start := file.peek(6)).startswith(np.lib.format.MAGIC_PREFIX):
            kind = "an .npz archive" if start.startswith(b"PK") else "not a .npy file" if start else "empty"
            raise InputError(f"{path} is {kind}; save one array with numpy.save")
        try:
            source = file if file.seekable() else io.BytesIO(file.read())  # NumPy cannot read from a FIFO
            array: Array = np.lib.format.read_array(source, allow_pickle=False)
        except (ValueError, TypeError, SyntaxError, TokenError, MemoryError, OverflowError) as error:
            cause = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else error
            raise InputError(f"{path} cannot be read as an array: {cause}") from None
    if array.dtype.kind == "V" and array.itemsize == 2:
        raise InputError(f"{path} holds raw bytes, as numpy.save leaves bfloat16; save it as float32")
    return array


def save(path: Path, array: Array) -> None:
    """`.npy` has no bf16, so that is saved as float32."""
    array = array.astype(np.float32) if array.dtype.name == DType.BF16.long_name else array
    write_whole(path, lambda file: np.save(file, array))


def save_several(path: Path, arrays: Arrays) -> None:
    write_whole(path, lambda file: np.savez(file, **arrays))  # type: ignore[arg-type]
