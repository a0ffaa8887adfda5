"""Keeps compiled templates between commands."""

import hashlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Only ever saves time. A file that is damaged, or cannot be read or written, counts as missing.

    Each file starts with a digest of the rest, because damaged bytecode may still load, and then do anything.
    """

    def _path(self, bucket: Bucket) -> Path:
        return Path(self.directory, f"softmax-codegen-{bucket.key}.checked")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            digest, _, data = self._path(bucket).read_bytes().partition(b"\n")
            if digest == hashlib.sha256(data).hexdigest().encode():
                bucket.bytecode_from_string(data)

    def dump_bytecode(self, bucket: Bucket) -> None:
        data = bucket.bytecode_to_string()
        with suppress(OSError):
            self._path(bucket).write_bytes(hashlib.sha256(data).hexdigest().encode() + b"\n" + data)
