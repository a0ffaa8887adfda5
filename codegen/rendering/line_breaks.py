"""Filters that lay out code. Long lines of C++ are broken here, since the length of a name is the user's."""

import re
import textwrap

LINE_LENGTH = 120


def nested(lines: str, depth: int = 1) -> str:
    """A macro's lines, for a call that stands on a line of its own, `depth` levels in."""
    return textwrap.indent(lines, "    " * depth).strip()


def parameters(one_to_a_line: str, indent: int = 4) -> str:
    """Joins C++ parameters or arguments with commas, on as few lines as clang-format would take."""
    lines = [" " * (indent - 1)]
    for parameter in filter(None, one_to_a_line.splitlines()):
        if len(lines[-1]) + len(parameter) + 2 > LINE_LENGTH:
            lines.append(" " * (indent - 1))
        lines[-1] += f" {parameter},"
    return "\n".join(lines).removesuffix(",")


def fitted(code: str) -> str:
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


def spaced(code: str) -> str:
    """Leaves one empty line between paragraphs, and none at the end of a class. A step that is left out leaves more."""
    return re.sub(r"\n{3,}", "\n\n", code).replace("\n\n};", "\n};")


def _filled(line: str, separator: str, margin: str) -> list[str]:
    end = line.rfind(separator, 0, LINE_LENGTH + 1) + len(separator)
    if len(line) <= LINE_LENGTH or end < len(separator):
        return [line]
    return [line[:end].rstrip(), *_filled(margin + line[end:], separator, margin)]
