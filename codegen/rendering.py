"""Turns a template and a plan into the text of one generated file."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import jinja2
from jinja2.bccache import Bucket

from codegen import header
from codegen.spec import Spec
from codegen.templates import FOLDER

LINE_LENGTH = 120


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["parameters"] = _parameters
    environment.filters["fitted"] = _fitted
    return environment


def _parameters(one_to_a_line: str, indent: int = 4) -> str:
    """Joins C++ parameters or arguments with commas, on as few lines as clang-format would take."""
    lines = [" " * (indent - 1)]
    for parameter in filter(None, one_to_a_line.splitlines()):
        if len(lines[-1]) + len(parameter) + 2 > LINE_LENGTH:
            lines.append(" " * (indent - 1))
        lines[-1] += f" {parameter},"
    return "\n".join(lines).removesuffix(",")


def _fitted(code: str) -> str:
    """Breaks each line of C++ that is too long: a call after its bracket and its commas, a condition after `||`."""
    lines = []
    for line in code.split("\n"):
        margin = " " * (len(line) - len(line.lstrip()))
        if len(line) <= LINE_LENGTH:
            lines.append(line)
        elif " || " in line:
            lines += _filled(line, " || ", margin + "    ")
        elif "(" in line:
            head, arguments = line.split("(", 1)
            lines += [f"{head}(", *_filled(f"{margin}    {arguments}", ", ", margin + "    ")]
        else:
            lines += _filled(line, ", ", margin)
    return "\n".join(lines)


def _filled(line: str, separator: str, margin: str) -> list[str]:
    end = line.rfind(separator, 0, LINE_LENGTH + 1) + len(separator)
    if len(line) <= LINE_LENGTH or end < len(separator):
        return [line]
    return [line[:end].rstrip(), *_filled(margin + line[end:], separator, margin)]


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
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


def keep_compiled_templates() -> None:
    """Compiling the templates is half of a command's time. This keeps them in the user's temporary folder."""
    with suppress(OSError, RuntimeError):  # Jinja found no folder that is this user's alone
        _environment().bytecode_cache = _CompiledTemplates()


def render(template: str, spec: Spec, **context: object) -> str:
    """Renders `templates/<template>`, such as `kernel.h.j2`, under the header that marks a file as ours."""
    body = _environment().get_template(template).render(spec=spec, **context).rstrip() + "\n"
    suffix = PurePosixPath(template.removesuffix(".j2")).suffix
    return header.stamped(body, suffix, PurePosixPath(spec.source_folder, spec.source))
