"""The simulator's constants for each chip. docs/calibration.md says how they were fitted."""

from typing import Literal, NamedTuple

from codegen.chips import ASCEND910B, ASCEND950, Chip


class Constant(NamedTuple):
    value: float
    origin: Literal["published", "fitted", "assumed"]
    basis: str  # where it is published, the calibration rows that settle it, or why this value


MEANINGS = {
    "clock_ghz": "the clock of a core",
    "cores": "vector cores",
    "launch_one_core_us": "a launch on one core",
    "launch_all_cores_us": "a launch on all cores; linear in between",
    "sync_all_us": "SyncAll, from the arrival of the last core",
    "call_cycles": "the scalar pipe's time for each instruction, flag or queue call",
    "l2_mib": "the size of L2",
    "line_bytes": "what L2 holds and memory moves as one",
    "turn_bytes": "what one copy moves before the next core has its turn",
    "l2_tbps": "L2's bandwidth; an even share of it is the limit of one pipe of one core",
    "read_tbps": "reading from memory",
    "write_tbps": "writing to memory, among reads",
    "unaligned_run_bytes": "bandwidth lost to a run that starts off a 128-byte boundary",
    "copy_start_cycles": "starting a copy",
    "copy_run_cycles": "the least time for each contiguous run of a copy",
    "copy_latency_us": "from the end of a transfer until it can be used; the next copy does not wait for it",
    "latency_cycles": "from a vector instruction to its result",
    "reduction_latency_cycles": "the same for a reduction across lanes",
    "exp_div_latency_cycles": "the same for Exp, Ln and Div",
    "issue_width": "instructions a cycle",
    "queue_depth": "instructions that may wait for their sources at once",
    "loop_cycles": "the least time from the start of one hardware loop to the start of the next",
    "membar_cycles": "LocalMemBar, once all before it is complete",
    "function_start_cycles": "starting a vector function",
    "instruction_cycles": "between two vector instructions with no barrier",
}

TABLES = {
    ASCEND950: {
        "clock_ghz": Constant(1.65, "published", "add sample"),
        "cores": Constant(ASCEND950.cores, "published", "copy sample"),
        "launch_one_core_us": Constant(1.5, "assumed", "half of that on all cores"),
        "launch_all_cores_us": Constant(2.9, "fitted", "copy 3: the task's time less the copies'"),
        "sync_all_us": Constant(1.5, "assumed", "a few trips to memory"),
        "call_cycles": Constant(10, "assumed", "at most the 39 of a whole trip of copy 1"),
        "l2_mib": Constant(128, "published", "copy sample"),
        "line_bytes": Constant(128, "published", "copy sample"),
        "turn_bytes": Constant(256, "fitted", "add 2; a finer one changes nothing"),
        "l2_tbps": Constant(5.2, "published", "copy sample"),
        "read_tbps": Constant(1.63, "fitted", "copy 3"),
        "write_tbps": Constant(1.12, "fitted", "add 4, gelu 1"),
        "unaligned_run_bytes": Constant(38, "fitted", "copy 4"),
        "copy_start_cycles": Constant(30.5, "fitted", "copy 1"),
        "copy_run_cycles": Constant(8.7, "fitted", "copy 2"),
        "copy_latency_us": Constant(0.25, "fitted", "add 1"),
        "latency_cycles": Constant(7, "fitted", "vector time of gelu 1, chain 1 and 2"),
        "reduction_latency_cycles": Constant(21, "assumed", "3 x an Add's; the guide says 2 to 5 x"),
        "exp_div_latency_cycles": Constant(14, "fitted", "vector time of gelu 1, chain 1 and 2"),
        "issue_width": Constant(2, "published", "table of dual issue"),
        "queue_depth": Constant(64, "published", "guide to dual issue"),
        "loop_cycles": Constant(6.3, "fitted", "softmax 2 and 5"),
        "membar_cycles": Constant(3, "fitted", "softmax 1"),
        "function_start_cycles": Constant(10, "fitted", "vector time of add 1 and 3"),
    },
    ASCEND910B: {
        "clock_ghz": Constant(1.85, "published", "add sample"),
        "cores": Constant(ASCEND910B.cores, "published", "copy sample"),
        "launch_one_core_us": Constant(3, "assumed", "a quarter of that on all cores"),
        "launch_all_cores_us": Constant(11.7, "fitted", "copy 3 and 5: one pass and four"),
        "sync_all_us": Constant(1.5, "assumed", "a few trips to memory"),
        "call_cycles": Constant(10, "assumed", "at most the 21 of a whole trip of copy 1"),
        "l2_mib": Constant(192, "published", "copy sample"),
        "line_bytes": Constant(512, "published", "copy sample"),
        "turn_bytes": Constant(256, "fitted", "add 2; a finer one changes nothing"),
        "l2_tbps": Constant(5.2, "published", "copy sample"),
        "read_tbps": Constant(1.48, "fitted", "copy 3 and 5"),
        "write_tbps": Constant(0.95, "fitted", "add 4"),
        "unaligned_run_bytes": Constant(600, "fitted", "copy 4"),
        "copy_start_cycles": Constant(13, "fitted", "copy 1"),
        "copy_run_cycles": Constant(8, "fitted", "copy 2"),
        "copy_latency_us": Constant(0.21, "fitted", "add 1"),
        "latency_cycles": Constant(22, "fitted", "vector time of add 1 and 3"),
        "reduction_latency_cycles": Constant(66, "assumed", "3 x an Add's; the guide says 2 to 5 x"),
        "instruction_cycles": Constant(5, "assumed", "one for it, and one for each write of the mask"),
    },
}


def constants_of(chip: Chip) -> dict[str, float]:
    return {name: constant.value for name, constant in TABLES[chip].items()}
