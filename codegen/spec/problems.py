"""Mistakes in a spec, and how they are worded."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    column: int
    text: str
    key: str = ""

    def format(self, file: str) -> str:
        return ": ".join(filter(None, (f"{file}:{self.line}:{self.column}", self.key, self.text)))


def key_name(path: KeyPath) -> str:
    """`("dtypes", 1, "input")` as `dtypes[1].input`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{quote(part)[1:-1]}" for part in path).lstrip(".")


def quote(text: str) -> str:
    """A user's text, short and with no control characters, for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def either(words: Iterable[object]) -> str:
    *rest, last = dict.fromkeys(map(str, words))
    return f"{', '.join(rest)} or {last}" if rest else last


def suggest(word: str, spellings: Mapping[str, str]) -> str:
    """Advice for an unknown word. `spellings` maps each accepted spelling to the usual one."""
    close = difflib.get_close_matches(word[:40], spellings, n=1, cutoff=0.65)
    return (f"did you mean {spellings[close[0]]}? Use" if close else "use") + f" {either(spellings.values())}"
