"""The command line. Each command imports what it needs when it runs, so that generating starts quickly."""

import io
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from codegen import output
from codegen.cli import parsers
from codegen.cli.specs import load_all, load_one
from codegen.errors import CodegenError, InputError
from codegen.generation import generate
from codegen.rendering import keep_compiled_templates


def _generate(arguments: Namespace) -> int:
    specs = load_all(arguments.specs)
    batch = [output.compare(arguments.out / Path(spec.source).stem, generate(spec)) for spec in specs]
    if not arguments.check:
        output.apply(batch)
    for changes in batch:
        written, unchanged, removed = len(changes.written), len(changes.unchanged), len(changes.removed)
        if arguments.check:
            sys.stdout.writelines(output.diff(changes))
            print(f"{changes.folder}: {written} changed or missing, {unchanged} up to date, {removed} left over")
        else:
            print(f"{changes.folder}: {written} written, {unchanged} unchanged, {removed} removed")
    return int(arguments.check and any(changes.written or changes.removed for changes in batch))


def _run(arguments: Namespace) -> int:
    from codegen.execute import npy
    from codegen.execute.run import run

    spec, x = load_one(arguments.spec), npy.load(arguments.input)
    if arguments.output.is_dir() or not arguments.output.parent.is_dir():
        raise InputError(f"{arguments.output}: --output must be a file in a folder that exists")
    options = {"axis": arguments.axis, "dtype": arguments.dtype, "max": arguments.max and npy.load(arguments.max)}
    result = run(spec, x, arguments.target, **options)
    y, matched = result if isinstance(result, tuple) else (result, None)
    npy.save(arguments.output, y)
    print(f"{arguments.output}: {list(y.shape)} {y.dtype}" + f", matched: {matched}".lower() * (matched is not None))
    return 0


def _verify(arguments: Namespace) -> int:
    from codegen.verify import verify

    return 0 if verify(load_all(arguments.specs), arguments.target, arguments.sources) else 1


def _explain(arguments: Namespace) -> int:
    from codegen.explain import Options, explain

    options = {name: value for name, value in vars(arguments).items() if name != "spec"}
    explain(load_one(arguments.spec), Options(**options))
    return 0


_COMMANDS = {"run": (parsers.run, _run), "verify": (parsers.verify, _verify), "explain": (parsers.explain, _explain)}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser, command = _COMMANDS[words.pop(0)] if words and words[0] in _COMMANDS else (parsers.generate, _generate)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may be in any script
    try:
        keep_compiled_templates()
        return command(parser().parse_intermixed_args(words))
    except CodegenError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(": ".join(filter(None, (str(error.filename or ""), error.strerror or str(error)))), file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
