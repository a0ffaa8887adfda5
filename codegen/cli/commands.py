"""The commands. Each imports what it needs when it runs, so that generating starts quickly."""

import io
import sys
from argparse import Namespace

from codegen.cli import generate, parsers
from codegen.cli.specs import load_all, load_for_kernels, load_one
from codegen.rendering import keep_compiled_templates


def _run(arguments: Namespace) -> int:
    from codegen.cli import run

    return run.command(arguments)


def _verify(arguments: Namespace) -> int:
    from codegen.verify import verify

    passed = verify(load_all(arguments.specs), arguments.target, arguments.sources, arguments.shapes, arguments.axis)
    return 0 if passed else 1


def _explain(arguments: Namespace) -> int:
    from codegen.explain import Options, explain
    from codegen.ops import KEYWORDS

    options = {name: value for name, value in vars(arguments).items() if name != "spec"}
    scalars = {name: options.pop(name) for name in KEYWORDS if name in options}
    explain(load_for_kernels(arguments.spec), Options(**options, scalars=scalars))
    return 0


def _bench(arguments: Namespace) -> int:
    from codegen.bench import Options, bench

    options = {name: value for name, value in vars(arguments).items() if name != "spec"}
    return 0 if bench(load_one(arguments.spec), Options(**options)) else 1


_COMMANDS = {
    "run": (parsers.run, _run),
    "verify": (parsers.verify, _verify),
    "explain": (parsers.explain, _explain),
    "bench": (parsers.bench, _bench),
}


def dispatch(words: list[str]) -> int:
    named = words and words[0] in _COMMANDS
    parser, command = _COMMANDS[words.pop(0)] if named else (parsers.generate, generate.command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may be in any script
    arguments = parser().parse_intermixed_args(words)
    keep_compiled_templates()
    return command(arguments)
