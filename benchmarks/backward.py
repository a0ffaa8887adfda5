"""Softmax backward on Ascend: its predicted time, against that of moving its bytes once."""

from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks import vendor
from benchmarks.shapes import spec_named
from benchmarks.tables import markdown
from codegen.arguments.choose import named_pair
from codegen.chips import ASCEND950, CHIPS, Chip
from codegen.explain.constants import constants_of
from codegen.explain.measure import Meter


def moving_us(constants: Mapping[str, float], read: int, written: int) -> float:
    """The least that the simulator's constants allow a launch which only reads and writes this many bytes."""
    evicted = max(written - constants["l2_mib"] * 2**20, 0)
    memory = (read / constants["read_tbps"] + evicted / constants["write_tbps"]) / 1e6
    l2 = (read + written) / constants["l2_tbps"] / 1e6
    one, most = constants["launch_one_core_us"], int(constants["cores"])
    each_more = (constants["launch_all_cores_us"] - one) / (most - 1)
    one_pipe = max(read, written) / constants["l2_tbps"] * most / 1e6
    return min(one + each_more * (cores - 1) + max(memory, l2, one_pipe / cores) for cores in range(1, most + 1))


def table(chip: Chip) -> str:
    meter = Meter(spec_named("auto"), chip, backward=True)
    rows: list[list[object]] = []
    ratios = []
    for shape, dtype, _ in vendor.timings(ASCEND950):
        pair = named_pair(meter.spec.dtypes, dtype)
        figures = meter.measure(pair, shape)
        least = moving_us(constants_of(chip), 2 * shape.size * pair.output.size, shape.size * pair.input.size)
        ratios.append(figures.predicted_us / least)
        times = (f"{value:.2f}" for value in (figures.predicted_us, least, ratios[-1]))
        rows.append([f"{shape} {dtype}", figures.kernel, f"{figures.reads:.2f}", figures.limited_by, *times])
    return markdown(
        ["shape", "kernel", "reads", "limited by", "predicted us", "moving its bytes, us", "ratio"],
        [*rows, ["**geometric mean**", "", "", "", "", "", f"**{geometric_mean(ratios):.2f}**"]],
    )


if __name__ == "__main__":
    for each in CHIPS.values():
        print(f"## {each.title}\n\n{table(each)}\n", flush=True)
