"""Prints how many conditionals each template has in 100 lines: every `if`, `elif` and inline `if` of Jinja."""

import jinja2
from jinja2.nodes import CondExpr, If

from codegen.templates import FOLDER


def main() -> None:
    counts = {}
    for path in FOLDER.rglob("*.j2"):
        text = path.read_text()
        conditionals = list(jinja2.Environment().parse(text).find_all((If, CondExpr)))
        counts[str(path.relative_to(FOLDER))] = len(conditionals), len(text.splitlines())
    counts = dict(sorted(counts.items(), key=lambda item: item[1][0] / item[1][1]))
    counts["all templates"] = sum(found for found, _ in counts.values()), sum(lines for _, lines in counts.values())
    for name, (found, lines) in counts.items():
        print(f"{100 * found / lines:5.1f}  {name}: {found} in {lines} lines")


if __name__ == "__main__":
    main()
