"""Times the Triton modules as `bench` does, but beside a copy, PyTorch, torch.compile, FlagGems and Liger.

With TRITON_INTERPRET=1 it rehearses on the CPU with tiny shapes.
"""

import multiprocessing
import sys
import timeit
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import distributions

import torch

from benchmarks import gpu_checks, tables
from benchmarks.gpu_calls import DEVICE, INSTALLED, REHEARSAL, Contest, rivals_of
from benchmarks.gpu_cases import SUITES, GpuCase
from codegen.bench.devices import Device
from codegen.bench.timing import Call, Time, Timer

Timers = dict[str, Callable[[Call], Time]]


def time_call(label: str, rival: str, call: Call, timers: Timers) -> dict[str, Time]:
    """By how it was timed. A rival that fails is reported and left out."""
    try:
        return {mode: timer(call) for mode, timer in timers.items()}
    except Exception as error:
        if rival == "ours":
            raise
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        print(f"{label}: {rival} failed with {cause}", file=sys.stderr)
        return {}


def _once(call: Call) -> Time:
    return Time(timeit.timeit(call, number=1))


def _peak_megabytes(call: Call) -> float:
    """What the call allocates at most, beyond its inputs."""
    if REHEARSAL:
        return 0
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def _rows(contest: Contest, label: str, name: str, timers: Timers) -> Iterator[list[str]]:
    rivals, times, peaks = rivals_of(contest.suite), {}, {}
    for rival, call in contest.calls(name):
        # Liger's loss waits for the device, which no graph can hold.
        usable = {"eager": timers["eager"]} if rival == "Liger" and contest.spec.is_fused else timers
        times[rival] = time_call(label, rival, call, usable)
        if times[rival]:
            peaks[rival] = f"{_peak_megabytes(call):.1f}"
    memory = " / ".join(peaks.get(rival, "-") for rival in ("ours", *rivals) if rival != "copy")
    for mode, ours in times["ours"].items():
        cells = {rival: "failed" for rival, by_mode in times.items() if not by_mode}
        cells |= {rival: f"{by[mode].seconds / ours.seconds:.2f}" for rival, by in times.items() if mode in by}
        speeds = (cells.get(rival, "") for rival in rivals)
        yield [label, name, mode, f"{ours.seconds * 1e6:.1f}", f"{ours.noise:.0%}", *speeds, memory]


def _table(suite: str, cases: list[GpuCase], timers: Timers) -> bool:
    """Returns whether every result was right. A wrong one is not timed."""
    headers = ["tensor", "pass", "timed as", "us", "noise", *(f"speed / {r}" for r in rivals_of(suite)), "peak MB"]
    print(f"\n## {suite}\n\n{tables.markdown(headers, [])}")
    all_right = True
    for case in cases:
        contest = Contest(suite, case)
        worst = gpu_checks.compare(contest.module, contest.spec, contest.pair, contest.x, contest.dim)
        all_right &= worst.passed
        if not worst.passed:
            print(tables.line([case.label, f"WRONG in the sample: {worst}"]), flush=True)
        for name in contest.passes if worst.passed else ():
            for row in _rows(contest, case.label, name, timers):
                print(tables.line(row), flush=True)
    return all_right


def _compile(suite: str, case: GpuCase) -> None:
    """Leaves the kernels in Triton's and Inductor's caches."""
    contest = Contest(suite, case)
    for name in contest.passes:
        for rival, call in contest.calls(name):
            if rival != "torch":  # it compiles nothing, and takes the most memory
                time_call(case.label, rival, call, {"once": _once})
    del contest, call
    torch.cuda.empty_cache()


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--suites", nargs="+", default=[*SUITES], choices=SUITES, metavar="SPEC", help="%(choices)s")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="only labels with such a text")
    parser.add_argument("--jobs", type=int, default=0, metavar="N", help="first compile in N processes")
    arguments = parser.parse_args()
    if not REHEARSAL and not torch.cuda.is_available():
        sys.exit("there is no GPU; set TRITON_INTERPRET=1 to rehearse on the CPU")
    torch.manual_seed(0)
    name = "A rehearsal on the interpreter: these figures mean nothing." if REHEARSAL else torch.cuda.get_device_name()
    versions = Device("triton", DEVICE, name).versions()
    versions |= {rival: each.version for key, rival in INSTALLED.items() for each in distributions(name=key)}
    print(f"{name}\n{', '.join(map(' '.join, versions.items()))}", flush=True)
    work = {
        suite: cases
        for suite in arguments.suites
        if (cases := [case for case in SUITES[suite] if any(text in case.label for text in arguments.only)])
    }
    if arguments.jobs > 0:
        with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
            for job in [pool.submit(_compile, suite, case) for suite, cases in work.items() for case in cases]:
                job.result()
    timers: Timers = {"graph": _once, "eager": _once}
    if not REHEARSAL:
        timer = Timer(DEVICE)
        timers = {"graph": timer.cold, "eager": timer.eager}
    if wrong := [suite for suite, cases in work.items() if not _table(suite, cases, timers)]:
        sys.exit(f"a result is wrong in {', '.join(wrong)}")


if __name__ == "__main__":
    main()
