"""The command with no name: it generates, or with --check compares."""

import sys
from argparse import Namespace
from pathlib import Path

from codegen import output
from codegen.cli import warnings
from codegen.cli.specs import load_all
from codegen.generation import generate


def command(arguments: Namespace) -> int:
    specs = load_all(arguments.specs)
    for warning in warnings.about(specs):
        print(warning, file=sys.stderr)
    outputs = {Path(spec.source).stem: generate(spec) for spec in specs}
    if arguments.check:
        faults = [_check(output.compare(arguments.out / stem, files)) for stem, files in outputs.items()]
        return int(any(faults))
    for changes in output.update(arguments.out, outputs):
        _report(changes)
    return 0


def _check(changes: output.Changes) -> bool:
    stale, left_over = len(changes.stale), len(changes.removed)
    current = len(changes.unchanged) + len(changes.written) - stale
    sys.stdout.writelines(output.diff(changes))
    print(f"{changes.folder}: {stale} changed or missing, {current} up to date, {left_over} left over")
    return stale + left_over > 0


def _report(changes: output.Changes) -> None:
    for path, copy in changes.copies.items():
        print(f"{path}: was edited; it is kept as {copy}", file=sys.stderr)
    for path in changes.removed:
        print(f"{path}: removed")
    written, unchanged, removed = len(changes.written), len(changes.unchanged), len(changes.removed)
    print(f"{changes.folder}: {written} written, {unchanged} unchanged, {removed} removed")
