"""The commands. Each imports what it needs when it runs, so that generating starts quickly."""

import io
import sys
from argparse import Namespace

from codegen.cli import generate, parsers
from codegen.cli.specs import load_all, load_one
from codegen.errors import InputError
from codegen.rendering import keep_compiled_templates


def _run(arguments: Namespace) -> int:
    from codegen.execute import npy
    from codegen.execute.run import run

    spec, x = load_one(arguments.spec), npy.load(arguments.input)
    if arguments.output.is_dir() or not arguments.output.parent.is_dir():
        raise InputError(f"{arguments.output}: --output must be a file in a folder that exists")
    options = {name: getattr(arguments, name) for name in ("axis", "dtype", "scale", "ignore_index", "sources")}
    options |= {name: npy.load(path) for name in ("index", "mask", "max") if (path := getattr(arguments, name))}
    if spec.op == "log_prob" and arguments.output.suffix == ".npy":
        raise InputError(f"{arguments.output}: log_prob has several results, so --output must be an .npz file")
    result = run(spec, x, arguments.target, **options)
    if hasattr(result, "_asdict"):
        npy.save_several(arguments.output, result._asdict())
        print(f"{arguments.output}: {', '.join(result._fields)}, each {list(result[0].shape)} {result[0].dtype}")
        return 0
    y, matched = result if isinstance(result, tuple) else (result, None)
    npy.save(arguments.output, y)
    print(f"{arguments.output}: {list(y.shape)} {y.dtype}" + f", matched: {matched}".lower() * (matched is not None))
    return 0


def _verify(arguments: Namespace) -> int:
    from codegen.verify import verify

    passed = verify(load_all(arguments.specs), arguments.target, arguments.sources, arguments.shapes, arguments.axis)
    return 0 if passed else 1


def _explain(arguments: Namespace) -> int:
    from codegen.explain import Options, explain

    options = {name: value for name, value in vars(arguments).items() if name != "spec"}
    explain(load_one(arguments.spec), Options(**options))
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
