"""Small, plausible mistakes in generated source, one line at a time."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

_ARGUMENT = r"((?:[^(),]|\((?:[^()]|\([^()]*\))*\))+)"


def _swaps(*pairs: str) -> list[tuple[str, str]]:
    """Each pair is two names that a hurried hand confuses."""
    both_ways = [names for pair in pairs for names in (pair.split(), pair.split()[::-1])]
    return [(rf"\b{old}\b(?!\()", new) for old, new in both_ways]


# For each operator, patterns and what they become.
_SHARED = {
    "boundary": [(" < ", " <= "), (" <= ", " < "), (" > ", " >= "), (" >= ", " > ")],
    "equality": [(" == ", " != "), (" != ", " == ")],
    "arithmetic": [(r" \+ ", " - "), (" - ", " + "), (r" \* ", " + "), (r" [-+*/]= ", " = ")],
    "off by one": [(r" [-+] 1\b(?!\.)", ""), (r"(?<![\w.])0(?![\w.])", "1"), (r"(?<![\w.])1(?![\w.])", "0")],
    "constant": [(r"\b2 \* ", ""), (r"(?<![\w.])([2-9]|[1-9]\d+)(?![\w.])", r"(2 * \1)")],
}
_CPP = _SHARED | {
    "logic": [(" && ", " || "), (r" \|\| ", " && "), (r"\btrue\b", "false"), (r"\bfalse\b", "true")],
    "branch": [(r"\bif \((.*)\) \{", r"if (false) {"), (r"\bif \((.*)\) \{", r"if (true) {")],
    "division": [(" / ", " % "), (" % ", " / "), (rf"\bDivUp\({_ARGUMENT}, {_ARGUMENT}\)", r"((\1) / (\2))")],
    "no limit": [(rf"\b(?:AtMost|RoundUp|std::m(?:in|ax)(?:<\w+>)?)\({_ARGUMENT}, {_ARGUMENT}\)", r"(\1)")],
    "narrow index": [(r"\bint64_t\b(?= \w+( =|;))", "int32_t")],
    "skipped trip": [(r"\+\+(\w+)\) \{", r"\1 += 2) {")],
    "lost statement": [(r"^(?!return|break)[+-]*[\w:.>\[\]-]+(<.*>)?(\(.*\)| [-+*/]?= .*)?;$", ";")],
    "wrong instruction": [(r"\bAdd\(", "Sub("), (r"\bMul\(", "Add("), (r"\bSub\(", "Add("), (r"\bMax\(", "Add(")],
    "wrong name": _swaps(
        "x y",
        "T1 T2",
        "max sum",
        "lines tiles",
        "rows columns",
        "width lanes",
        "r a0",
        "a1 a0",
        "sum moment",
        "queries heads",
        "y dy",
    ),
}
_PYTHON = _SHARED | {
    "logic": [(" and ", " or "), (" or ", " and "), (" & ", " | "), (r"\bnot ", ""), (r"\bTrue\b", "False")],
    "branch": [(r"^(if|elif) .*:$", r"\1 False:"), (r"^(if|elif) .*:$", r"\1 True:")],
    "division": [
        (" // ", " % "),
        (" % ", " // "),
        (rf"(?:\w+\.)?\w*cdiv\({_ARGUMENT}, {_ARGUMENT}\)", r"((\1) // (\2))"),
    ],
    "no limit": [(rf"(?<![\w.])(?:min|max|tl\.minimum|tl\.maximum)\({_ARGUMENT}, {_ARGUMENT}\)", r"(\1)")],
    "narrow index": [(r"\btl\.int64\b", "tl.int32")],
    "skipped trip": [(r"^(\w+) \+= (\w+)$", r"\1 += 2 * \2")],
    "lost statement": [(r"^([\w.]+(\[.*\])?\(.*\)|\w+ [-+*/]= .*|(\w+) = .*\b\3\b.*)$", "pass")],
    "lost mask": [(rf", mask={_ARGUMENT}(, other={_ARGUMENT})?", "")],
    "wrong instruction": [(r"\btl\.sum\(", "tl.max("), (r"\btl\.max\(", "tl.min(")],
    "wrong name": _swaps(
        "x y",
        "y dy",
        "x_max x_sum",
        "r a0",
        "a1 a0",
        "stride_r stride_a0",
        "BLOCK_R BLOCK_A0",
        "x_sum x_moment",
        "x_max log_sum",
    ),
}

# Comments, strings and lines that run nothing.
_INERT_CPP = re.compile(r'//.*|"[^"\n]*"|^ *(#|template <|static_assert|using ).*', re.MULTILINE)
_INERT_PYTHON = re.compile(r'"""[\s\S]*?"""|"[^"\n]*"|#.*|^(import|from) .*', re.MULTILINE)
_CPP_SCOPE = re.compile(r"^(?: {4})?(?:(?:class|struct) (\w+)|(?!return|if|for)\w[^=(]*[ &*~](\w+)\((?!.*;$))")
_PYTHON_SCOPE = re.compile(r"^(?:def|class) (\w+)")


@dataclass(frozen=True)
class Mutant:
    file: str
    number: int  # of the line
    function: str  # or the class; empty outside both
    operator: str
    line: str  # without its indent and comment
    becomes: str
    repeat: int  # how many mutants above it read the same

    def applied(self, files: Mapping[str, str]) -> dict[str, str]:
        lines = files[self.file].split("\n")
        lines[self.number - 1] = lines[self.number - 1].replace(self.line, self.becomes, 1)
        return {**files, self.file: "\n".join(lines)}

    def rank(self, seed: str) -> bytes:
        """Its place in the seeded order. That depends on its text, so edits elsewhere do not change a sample.

        A backward shares much text with its forward. It gets another seed, or a sample would have both twins.
        """
        seed += " backward" * self.file.startswith("backward/")
        return hashlib.sha256(repr((seed, self.function, self.line, self.becomes, self.repeat)).encode()).digest()

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.number} in {self.function} ({self.operator})\n    - {self.line}\n    + {self.becomes}"
        )


def mutants_of(file: str, text: str) -> Iterator[Mutant]:
    is_python = file.endswith(".py")
    operators, inert, scope = (_PYTHON, _INERT_PYTHON, _PYTHON_SCOPE) if is_python else (_CPP, _INERT_CPP, _CPP_SCOPE)
    blanked = inert.sub(lambda found: re.sub(".", "\0", found[0]), text)
    codes, seen = [line.rstrip("\0 ") for line in blanked.split("\n")], Counter[tuple[str, str, str]]()
    functions, known = list(_scopes(codes, scope)), defaultdict[str, set[str]](set)
    for number, (whole, code, function) in enumerate(zip(text.split("\n"), codes, functions, strict=True), 1):
        indent, code = len(code) - len(code.lstrip()), code.lstrip()
        line = whole[indent : indent + len(code)]
        changes = {
            line[: found.start()] + _expand(found, new, line) + line[found.end() :]: operator
            for operator, rules in operators.items()
            for old, new in rules
            for found in re.finditer(old, code)
            if operator != "wrong name" or {found[0], new} <= known[function]  # both are in scope, so it may compile
        }
        known[function].update(re.findall(r"\w+", code))
        for becomes, operator in changes.items():
            yield Mutant(file, number, function, operator, line, becomes, seen[function, line, becomes])
            seen[function, line, becomes] += 1


def _scopes(codes: Sequence[str], header: re.Pattern[str]) -> Iterator[str]:
    """The function or class that each line is in."""
    scopes: list[tuple[int, str]] = []
    for code in codes:
        indent = len(code) - len(code.lstrip())
        if code and not re.match(r" *([{)]|public:|private:|protected:)", code):
            scopes = [scope for scope in scopes if scope[0] < indent]
        if found := header.match(re.sub(r"__\w+__\([^()]*\) ", "", code)):
            scopes.append((indent, found[found.lastindex or 0]))
        yield scopes[-1][1] if scopes else ""


def _expand(found: re.Match[str], template: str, line: str) -> str:
    """Takes the groups from the real line, since its strings were blanked for matching."""
    return re.sub(r"\\(\d)", lambda group: line[slice(*found.span(int(group[1])))], template)
