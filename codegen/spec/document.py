"""YAML bytes to plain data that remembers where each key and value stood.

Every scalar stays the text that was typed. YAML 1.1 would turn `0xFBFF` into a number and `010` into 8.
"""

import re
from dataclasses import dataclass, field

import yaml
import yaml.reader

from codegen.spec.problems import KeyPath, Problem, key_name

MAX_BYTES = 64 * 1024
MAX_DEPTH = 16
MAX_VALUES = 2000  # counted with aliases expanded

Data = dict[str, "Data"] | list["Data"] | str | None

_FREE_TEXT = "license_header"  # the key whose value may hold anything
_BAD_ESCAPE = "a quoted value holds an escape that is no character; remove it"
_FULL_WIDTH = {"\uff1a": ":", "\uff0c": ",", "\u3010": "[", "\u3011": "]", "\uff5b": "{", "\uff5d": "}"}


class Unreadable(Exception):
    """The file cannot be read far enough to look at its keys."""

    def __init__(self, text: str, mark: yaml.Mark | None = None) -> None:
        self.problem = Problem(mark.line + 1, mark.column + 1, text) if mark else Problem(1, 1, text)


@dataclass
class Document:
    data: dict[str, Data] = field(default_factory=dict)
    duplicates: list[Problem] = field(default_factory=list)
    keys: dict[KeyPath, yaml.Mark] = field(default_factory=dict)
    values: dict[KeyPath, yaml.Mark] = field(default_factory=dict)

    def problem(self, path: KeyPath, text: str, at_key: bool = False) -> Problem:
        """A problem at `path`, or at the nearest value around it that the file spells out."""
        written = path
        while written not in self.values:
            written = written[:-1]
        mark = self.keys[path] if at_key else self.values[written]
        missing_key = written != path and isinstance(path[-1], str) and text.startswith("missing")
        return Problem(mark.line + 1, mark.column + 1, text, key_name(path if missing_key else written))


def read(raw: bytes) -> Document:
    if len(raw) > MAX_BYTES:
        raise Unreadable(f"the file is over {MAX_BYTES // 1024} KiB, the limit for a spec")
    try:
        # PyYAML decodes by the byte-order mark. Wide and no-break spaces come with pasted text, and look plain.
        text = re.sub("[\u00a0\u3000]", " ", yaml.reader.Reader(raw).buffer.rstrip("\0"))
        _refuse_full_width(text)
        _refuse_excess(text)
        roots = [root for root in yaml.compose_all(text, yaml.SafeLoader) if not _is_null(root)]
    except yaml.reader.ReaderError as error:
        cause = "holds a control character" if error.encoding == "unicode" else "is not UTF-8 (it may be GBK)"
        raise Unreadable(f"the file {cause} at offset {error.position}; save it as plain UTF-8 text") from None
    except yaml.MarkedYAMLError as error:
        raise Unreadable(_syntax_advice(error), error.problem_mark) from None
    except (ValueError, OverflowError):  # from an escape such as "\UFFFFFFFF"
        raise Unreadable(_BAD_ESCAPE) from None
    if not roots:
        raise Unreadable("the file is empty; the shortest spec is `dtypes: [fp16]`")
    if len(roots) > 1:
        raise Unreadable("a second YAML document starts here; put each spec in its own file", roots[1].start_mark)
    walk = _Walk()
    data = walk.convert(roots[0], ())
    if not isinstance(data, dict):
        raise Unreadable("a spec is lines of `key: value`, with a space after each colon", roots[0].start_mark)
    walk.document.data = data
    return walk.document


def _refuse_full_width(text: str) -> None:
    """YAML would take these as letters, and then complain of something else."""
    for number, line in enumerate(_without_free_text(text).splitlines()):
        for column, wide in enumerate(line.partition("#")[0]):
            if plain := _FULL_WIDTH.get(wide):
                name = {":": "colon", ",": "comma"}.get(plain, "bracket")
                mark = yaml.Mark("", 0, number, column, None, 0)
                raise Unreadable(f"'{wide}' is a full-width {name}; type '{plain}' instead", mark)


def _without_free_text(text: str) -> str:
    """Everything else keeps its line and column."""
    key = ""
    try:
        for token in yaml.scan(text, yaml.SafeLoader):
            if isinstance(token, yaml.ScalarToken):
                if key == _FREE_TEXT:
                    start, end = token.start_mark.index, token.end_mark.index
                    return text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]
                key = token.value.lower()
    except yaml.MarkedYAMLError as error:  # It is reported later. What follows it may be free text.
        return text[: error.problem_mark.index] if error.problem_mark else text
    return text


def _refuse_excess(text: str) -> None:
    """The composer recurses, so the limits are checked on the tokens first."""
    depth = 0
    for count, token in enumerate(yaml.scan(text, yaml.SafeLoader)):
        kind = type(token).__name__
        depth += kind.endswith(("MappingStartToken", "SequenceStartToken"))
        depth -= kind.endswith(("MappingEndToken", "SequenceEndToken", "BlockEndToken"))
        _check_limits(depth, count // 5, token.start_mark)


def _check_limits(depth: int, values: int, mark: yaml.Mark) -> None:
    if depth > MAX_DEPTH:
        raise Unreadable(f"values are nested over {MAX_DEPTH} deep, the limit for a spec", mark)
    if values > MAX_VALUES:
        raise Unreadable(f"there are over {MAX_VALUES} values once aliases are expanded, the limit for a spec", mark)


def _syntax_advice(error: yaml.MarkedYAMLError) -> str:
    if "'\\t'" in str(error.problem):
        return "YAML does not allow a tab here; use spaces"
    if "'`'" in str(error.problem):
        return "remove the backticks, which are Markdown and not YAML"
    cause = " ".join(filter(None, (error.context, error.problem)))
    return f"not valid YAML: {cause}; check the indentation, colons and brackets"


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null" and isinstance(node, yaml.ScalarNode))


class _Walk:
    def __init__(self) -> None:
        self.document = Document()
        self.visited = 0

    def visit(self, node: yaml.Node, depth: int) -> None:
        self.visited += 1
        _check_limits(depth, self.visited, node.start_mark)
        if isinstance(node, yaml.ScalarNode) and re.search("[\ud800-\udfff]", node.value):
            raise Unreadable(_BAD_ESCAPE, node.start_mark)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise Unreadable("a spec takes no YAML tags; remove the word that starts with '!'", node.start_mark)

    def convert(self, node: yaml.Node, path: KeyPath) -> Data:
        self.visit(node, len(path))
        self.document.values[path] = node.start_mark
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            entries = self.entries(node, path, len(path))
            self.document.keys |= {(*path, name): key.start_mark for name, (key, _) in entries.items()}
            return {name: self.convert(value, (*path, name)) for name, (_, value) in entries.items()}
        if _is_null(node):
            return None
        return str(node.value) if path == (_FREE_TEXT,) else str(node.value).strip()

    def entries(self, node: yaml.Node, path: KeyPath, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values by lower-case name, with those merged in by `<<`."""
        if not isinstance(node, yaml.MappingNode):
            raise Unreadable("`<<` merges mappings only", node.start_mark)
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self.visit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise Unreadable("a key is one word, such as `dtypes`", key.start_mark)
            name = key.value.strip().lower()
            if name == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self.visit(source, depth)
                    merged = self.entries(source, path, depth + 1) | merged
            elif name in own:
                text = f"already set on line {own[name][0].start_mark.line + 1}; keep one of the two"
                mark = key.start_mark
                self.document.duplicates.append(Problem(mark.line + 1, mark.column + 1, text, key_name((*path, name))))
            else:
                own[name] = key, value
        return merged | own
