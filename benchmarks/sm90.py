"""Compiles a Triton module for sm_90 and prints what the compiler made of it. It needs no GPU."""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence

from benchmarks import tables
from benchmarks.gpu_cases import SUITES, GpuCase
from benchmarks.shapes import spec_named
from codegen.arguments.choose import named_pair
from codegen.execute.triton import Compiled, TritonProgram
from codegen.explain.triton import instructions_per_element
from codegen.generation import generate_target

HEADERS = ["tensor", "kernels", "tile", "programs", "instructions", "registers", "spills", "load / store bits"]


def compile_case(case: GpuCase, backward: bool = False, suite: str = "auto") -> list[Compiled]:
    """For a softmax's backward, it is dy that has the case's strides."""
    spec = spec_named(suite)
    program, pair = TritonProgram(spec, generate_target(spec, "triton")), named_pair(spec.dtypes, case.dtype)
    return program.compile(pair, case.view, backward=backward)


def table(backward: bool = False, only: Sequence[str] = (), suite: str = "auto") -> Iterator[str]:
    """The lines of a Markdown table."""
    yield from tables.markdown(HEADERS, []).splitlines()
    for case in SUITES[suite]:
        if not only or any(text in case.label for text in only):
            launches = compile_case(case, backward, suite)
            row = [
                case.label,
                " + ".join(launch.name.split("_")[1] for launch in launches),
                " x ".join(map(str, launches[0].tile)),
                launches[0].programs,
                f"{instructions_per_element(launches, case.view.shape.size):.1f}",
                max(launch.registers for launch in launches),
                sum(launch.spilled_bytes for launch in launches),
                f"{launches[0].load_bits} / {launches[-1].store_bits}",
            ]
            yield tables.line(row)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.sm90", description=__doc__)
    parser.add_argument("--suite", default="auto", choices=SUITES, metavar="SPEC", help="%(choices)s")
    parser.add_argument("--backward", action="store_true", help="the backward kernels instead")
    parser.add_argument("--only", nargs="+", default=(), metavar="TEXT", help="only labels with such a text")
    arguments = parser.parse_args()
    for line in table(arguments.backward, arguments.only, arguments.suite):
        print(line, flush=True)


if __name__ == "__main__":
    main()
