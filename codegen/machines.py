"""The constants of time for each Ascend chip. The simulator runs on them, and the host tiling is rendered from them.

docs/simulator.md names the sources and the calibration's rows. None is fitted to a time in vendor-timings.csv.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from codegen.chips import ASCEND910B, ASCEND950, Chip


class Constant(NamedTuple):
    value: float
    origin: Literal["published", "fitted", "assumed"]
    basis: str  # where it is published, the calibration rows that settle it, or why this value


MEANINGS = {
    "clock_ghz": "the clock of a core",
    "cores": "vector cores",
    "l2_mib": "the size of L2",
    "launch_1_us": "until the first core starts",
    "launch_32_us": "until the 32nd starts",
    "launch_64_us": "until the 64th starts; linear in between",
    "sync_all_us": "SyncAll, from the arrival of the last core",
    "call_cycles": "the scalar pipe's time for each instruction, flag or queue call",
    "line_bytes": "what L2 holds and memory moves as one",
    "turn_bytes": "what one copy moves before the next core has its turn",
    "l2_tbps": "L2's bandwidth",
    "core_bytes_per_cycle": "the limit of one copy pipe of one core",
    "read_tbps": "reading from memory",
    "write_tbps": "writing to memory, among reads",
    "unaligned_run_bytes": "bandwidth lost to a run that starts off a 128-byte boundary",
    "copy_start_cycles": "starting a copy",
    "copy_run_cycles": "the least time for each run of a copy",
    "copy_latency_us": "from the end of a transfer until it can be used; the next copy does not wait for it",
    "forwarding_cycles": "added to an instruction's published latency",
    "access_cycles": "the latency of a load or a store",
    "issue_width": "instructions a cycle",
    "queue_depth": "instructions that may wait for their sources at once",
    "loop_cycles": "the least time from the start of one hardware loop to the start of the next",
    "function_start_cycles": "starting a vector function",
    "instruction_cycles": "between two vector instructions with no barrier",
}

# The machines on which CANN Bench timed the vendor's operators: a 950PR and a 910B2.
TABLES = {
    ASCEND950: {
        "clock_ghz": Constant(1.65, "published", "platform file"),
        "cores": Constant(ASCEND950.cores, "published", "copy sample; see the limits"),
        "l2_mib": Constant(128, "published", "platform file"),
        "launch_1_us": Constant(1.455, "published", "empty kernel"),
        "launch_32_us": Constant(1.589, "published", "empty kernel"),
        "launch_64_us": Constant(2.16, "published", "empty kernel"),
        "sync_all_us": Constant(1.5, "assumed", "a few trips to memory"),
        "call_cycles": Constant(10, "assumed", "at most the 39 of a whole trip of copy 1"),
        "line_bytes": Constant(128, "published", "copy sample"),
        "turn_bytes": Constant(256, "fitted", "add 2; a finer one changes nothing"),
        "l2_tbps": Constant(5.2, "published", "copy sample"),
        "core_bytes_per_cycle": Constant(49.2, "fitted", "add 1; an even share of L2's"),
        "read_tbps": Constant(1.23, "fitted", "elementwise 2 and 4"),
        "write_tbps": Constant(1.2, "fitted", "elementwise 6"),
        "unaligned_run_bytes": Constant(38, "fitted", "copy 4"),
        "copy_start_cycles": Constant(30.5, "fitted", "copy 1"),
        "copy_run_cycles": Constant(8.7, "fitted", "copy 2"),
        "copy_latency_us": Constant(0.25, "fitted", "add 1"),
        "forwarding_cycles": Constant(2, "fitted", "vector time of gelu 1, chain 1 and 2"),
        "access_cycles": Constant(7, "fitted", "the same"),
        "issue_width": Constant(2, "published", "table of dual issue"),
        "queue_depth": Constant(64, "published", "guide to dual issue"),
        "loop_cycles": Constant(6.3, "fitted", "softmax 2 and 5"),
        "function_start_cycles": Constant(10, "fitted", "vector time of add 1 and 3"),
    },
    ASCEND910B: {
        "clock_ghz": Constant(1.8, "published", "platform file"),
        "cores": Constant(ASCEND910B.cores, "published", "platform file"),
        "l2_mib": Constant(192, "published", "platform file"),
        "launch_1_us": Constant(2.9, "fitted", "elementwise 1"),
        "launch_32_us": Constant(3.46, "published", "cost model: 32.7 cycles for each further core"),
        "launch_64_us": Constant(4.04, "published", "the same"),
        "sync_all_us": Constant(1.5, "assumed", "a few trips to memory"),
        "call_cycles": Constant(10, "assumed", "at most the 21 of a whole trip of copy 1"),
        "line_bytes": Constant(512, "published", "copy sample"),
        "turn_bytes": Constant(256, "fitted", "add 2; a finer one changes nothing"),
        "l2_tbps": Constant(5.2, "published", "copy sample"),
        "core_bytes_per_cycle": Constant(58.6, "fitted", "add 1; an even share of L2's"),
        "read_tbps": Constant(1.29, "fitted", "elementwise 2 and 4"),
        "write_tbps": Constant(1.18, "fitted", "elementwise 6"),
        "unaligned_run_bytes": Constant(600, "fitted", "copy 4"),
        "copy_start_cycles": Constant(13, "fitted", "copy 1"),
        "copy_run_cycles": Constant(8, "fitted", "copy 2"),
        "copy_latency_us": Constant(0.21, "fitted", "add 1"),
        "instruction_cycles": Constant(5, "assumed", "one for it, and one for each write of the mask"),
    },
}

# What differs on the machines on which the devkit's samples were timed.
DEVKIT = {
    ASCEND950: {
        "read_tbps": Constant(1.62, "fitted", "copy 3"),
        "write_tbps": Constant(1.12, "fitted", "add 4, gelu 1"),
    },
    ASCEND910B: {
        "clock_ghz": Constant(1.85, "published", "add sample"),
        "read_tbps": Constant(1.45, "fitted", "copy 3 and 5"),
        "write_tbps": Constant(0.92, "fitted", "add 4"),
    },
}


@dataclass(frozen=True)
class Machine:
    chip: Chip
    changes: tuple[tuple[str, float], ...] = ()  # to its chip's table

    @property
    def constants(self) -> dict[str, float]:
        return {name: constant.value for name, constant in TABLES[self.chip].items()} | dict(self.changes)

    @property
    def cores(self) -> int:
        return int(self.constants["cores"])

    @property
    def l2_bytes(self) -> int:
        return int(self.constants["l2_mib"]) << 20

    def changed(self, values: Mapping[str, float]) -> "Machine":
        return replace(self, changes=(*self.changes, *values.items()))


def devkit_machine(chip: Chip) -> Machine:
    return Machine(chip).changed({name: constant.value for name, constant in DEVKIT[chip].items()})


@dataclass(frozen=True)
class Rates:
    """A chip's table in the host tiling's units: cycles, unless the name says otherwise."""

    launch_per_core: int
    barrier: int  # with a record's trip to memory and back
    copy_latency: int
    l2_mib: int  # for a caller that does not say
    l2_bytes_per_cycle: int
    read_bytes_per_cycle: int
    write_bytes_per_cycle: int
    core_bytes_per_cycle: float
    run: float
    unaligned_run_bytes: float


def rates_of(chip: Chip) -> Rates:
    table = Machine(chip).constants
    cycles_a_us = 1000 * table["clock_ghz"]
    return Rates(
        launch_per_core=round((table["launch_64_us"] - table["launch_1_us"]) / 63 * cycles_a_us),
        barrier=round((table["sync_all_us"] + 2 * table["copy_latency_us"]) * cycles_a_us),
        copy_latency=round(table["copy_latency_us"] * cycles_a_us),
        l2_mib=int(table["l2_mib"]),
        l2_bytes_per_cycle=round(table["l2_tbps"] * 1e6 / cycles_a_us),
        read_bytes_per_cycle=round(table["read_tbps"] * 1e6 / cycles_a_us),
        write_bytes_per_cycle=round(table["write_tbps"] * 1e6 / cycles_a_us),
        core_bytes_per_cycle=table["core_bytes_per_cycle"],
        run=table["copy_run_cycles"],
        unaligned_run_bytes=table["unaligned_run_bytes"],
    )
