"""Runs `verify`'s Triton checks for a spec under coverage.py, and prints what they leave out as JSON.

It is a script, because it stands in for the process that interprets the kernels.
"""

import builtins
import json
import os
import re
import sys
import tempfile
import warnings
from collections import Counter

import coverage
from support import spec_of

from codegen.errors import Refused
from codegen.execute import triton as execute
from codegen.generation import generate_target
from codegen.verify.triton import checks

SMALL = 4500  # elements; the checks up to this size are enough
in_a_row, most_trips = Counter(), {}


def trip(line, goes_on):
    in_a_row[line] = in_a_row[line] + 1 if goes_on else 0
    most_trips[line] = max(most_trips[line], in_a_row[line])
    return goes_on


def trips(line, values):
    for value in values:
        trip(line, True)
        yield value
    trip(line, False)


def counting_trips(text):
    """The module, with each loop's head passed through `trip` or `trips`. No line moves."""
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):
        if loop := re.fullmatch(r"( +(?:while|for .*? in)) (.*):", line):
            lines[number - 1] = f"{loop[1]} {'trip' if 'while' in loop[1] else 'trips'}({number}, {loop[2]}):"
            most_trips[number] = 0
    builtins.trip, builtins.trips = trip, trips
    return "\n".join(lines)


def main():
    os.environ.update(TRITON_INTERPRET="1", PYTORCH_JIT="0")
    warnings.simplefilter("ignore")
    import torch

    torch._disable_dynamo = lambda function, recursive=True: function  # as the worker does
    from codegen.execute.triton import child, quick, strict

    def ask(function, *arguments, seconds):
        try:
            return getattr(child, function)(*arguments)
        except ValueError as error:
            raise Refused(error) from None

    quick.make_quick()
    strict.make_strict()
    execute._RUNNER.ask = ask
    spec = spec_of(sys.argv[1])
    ((name, text),) = generate_target(spec, "triton").items()
    program = execute.TritonProgram(spec, {name: counting_trips(text)})
    measure = coverage.Coverage(data_file=None, branch=True, include=[program.path], config_file=False)
    measure.exclude(r"except \(?(AttributeError|ImportError)")  # for a torch that lacks a name: test_private_names.py
    measure.start()
    for check in checks(program):
        if check.shape.size <= SMALL and "2^31" not in check.name:
            check.run()
    measure.stop()
    with tempfile.NamedTemporaryFile("r") as file:
        measure.json_report(outfile=file.name)
        (report,) = json.load(file)["files"].values()
    lines = text.splitlines()
    missed = [f"line {number}: {lines[number - 1]}" for number in report["missing_lines"]]
    # A negative line is the return. The interpreter strips a kernel's decorator, so it gives that another number.
    returns = {number for number, to in measure.get_data().arcs(os.path.realpath(program.path)) if to < 0}
    branches = [(number, to) for number, to in report["missing_branches"] if to > 0 or number not in returns]
    missed += [f"branch to {to} from {number}: {lines[number - 1]}" for number, to in branches]
    missed += [f"second trip at {number}: {lines[number - 1]}" for number, most in most_trips.items() if most < 2]
    counts = {key: report["summary"][f"num_{key}"] for key in ("statements", "branches")}
    print(json.dumps({"missed": missed, "loops": len(most_trips), **counts}))


if __name__ == "__main__":
    main()
