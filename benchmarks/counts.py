"""The tables that need no hardware: the CPU model's counts for each Ascend chip, and the sm_90 compiler's output."""

from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

from benchmarks.shapes import ROOT, Case, cases, markdown
from codegen import load_spec
from codegen.arrays import Shape
from codegen.chips import ASCEND950, Chip
from codegen.execute.choose import named_pair
from codegen.execute.triton import Compiled, TritonProgram
from codegen.explain.measure import Figures, measure
from codegen.generation import generate_target
from codegen.spec import SoftmaxSpec


def _auto() -> SoftmaxSpec:
    spec = load_spec(ROOT / "specs" / "auto.yaml")
    assert isinstance(spec, SoftmaxSpec)
    return spec


def ascend(chip: Chip) -> dict[Case, Figures]:
    spec = _auto()

    def one(case: Case) -> Figures:
        return measure(spec, chip, named_pair(spec.dtypes, case.dtype), Shape(*case.shape))

    with ThreadPoolExecutor(max_workers=2) as pool:
        return dict(zip(cases(), pool.map(one, cases()), strict=True))


def ascend_table(chip: Chip, results: dict[Case, Figures]) -> str:
    columns = {
        "bytes / floor": ([figures.bytes_over_floor for figures in results.values()], 2),
        "vendor's bytes": ([case.vendor_bytes_over_floor for case in results], 2),
        "cycles per 64": ([figures.cycles_per_64 for figures in results.values()], 1),
        "vendor's cycles": ([case.vendor_cycles_per_64 for case in results], 1),
    }
    if chip is not ASCEND950:  # the vendor's counts are those of its kernels for the 950
        del columns["vendor's bytes"], columns["vendor's cycles"]
    rows: list[list[object]] = [
        [
            case.label,
            f.kernel,
            f.cores,
            f"{f.reads:.2f}",
            *(f"{values[i]:.{digits}f}" for values, digits in columns.values()),
        ]
        for i, (case, f) in enumerate(results.items())
    ]
    means = [f"**{geometric_mean(values):.{digits}f}**" for values, digits in columns.values()]
    return markdown(
        ["shape", "kernel", "cores", "reads", *columns], [*rows, ["**geometric mean**", "", "", "", *means]]
    )


def sm90() -> dict[Case, list[Compiled]]:
    spec = _auto()
    program = TritonProgram(spec, generate_target(spec, "triton"))
    return {case: program.compile(named_pair(spec.dtypes, case.dtype), Shape(*case.shape)) for case in cases()}


def sm90_table(results: dict[Case, list[Compiled]]) -> str:
    rows = [
        [
            case.label,
            " + ".join(launch.name.removesuffix("_kernel").strip("_") for launch in launches),
            len(launches),  # each launch reads x once
            " x ".join(map(str, launches[0].tile)),
            launches[0].programs,
            max(launch.registers for launch in launches),
            sum(launch.spilled_bytes for launch in launches),
            f"{launches[0].load_bits} / {launches[-1].store_bits}",
        ]
        for case, launches in results.items()
    ]
    return markdown(["shape", "kernels", "reads", "tile", "programs", "registers", "spills", "load / store bits"], rows)
