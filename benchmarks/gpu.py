"""Times the Triton modules as `bench` does, but beside a copy, PyTorch, torch.compile, FlagGems and Liger.

With TRITON_INTERPRET=1 it rehearses on the CPU with tiny shapes.
"""

import multiprocessing
import sys
import timeit
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import distributions
from typing import TypeVar

import torch

from benchmarks import tables
from benchmarks.gpu_calls import DEVICE, INSTALLED, REHEARSAL, Contest, LinearContest, contest_of, rivals_of
from benchmarks.gpu_cases import LINEAR_SUITES, SUITES, GpuCase
from codegen.bench.devices import Device
from codegen.bench.timing import Call, Time, Timer

Timers = dict[str, Callable[[Call], Time]]
Times = dict[str, Time | None]  # by how it was timed
T = TypeVar("T")
EVERY_SUITE = SUITES | LINEAR_SUITES


def attempt(label: str, rival: str, step: Callable[[], T]) -> T | None:
    """A rival that fails is reported and left out."""
    try:
        return step()
    except Exception as error:
        if rival == "ours" and not isinstance(error, torch.OutOfMemoryError):
            raise
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        print(f"{label}: {rival} failed with {cause}", file=sys.stderr)
        return None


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


def measure(label: str, rival: str, prepare: Callable[[], Call], timers: Timers) -> tuple[Times, float | None]:
    """A rival's times and its peak memory. One that no graph can hold still gets its eager time."""
    call = attempt(label, rival, prepare)
    if call is None or attempt(label, rival, partial(_once, call)) is None:
        return dict.fromkeys(timers), None
    times = {mode: attempt(label, rival, partial(timer, call)) for mode, timer in timers.items()}
    return times, attempt(label, rival, partial(_peak_megabytes, call))


def _rows(contest: Contest | LinearContest, label: str, name: str, timers: Timers) -> Iterator[list[str]]:
    rivals, times, peaks = rivals_of(contest.suite), {}, {}
    for rival, prepare in contest.calls(name).items():
        # Liger's loss waits for the device, which no graph can hold.
        usable = {"eager": timers["eager"]} if rival == "Liger" and contest.spec.is_fused else timers
        times[rival], peak = measure(label, rival, prepare, usable)
        peaks[rival] = "-" if peak is None else f"{peak:.1f}"
    memory = " / ".join(peaks.get(rival, "-") for rival in ("ours", *rivals) if rival != "copy")
    for mode, ours in times["ours"].items():
        if ours is None:
            yield [label, name, mode, "out of memory"]
            continue
        theirs = {rival: by_mode[mode] for rival, by_mode in times.items() if mode in by_mode}
        cells = {rival: f"{time.seconds / ours.seconds:.2f}" if time else "failed" for rival, time in theirs.items()}
        speeds = (cells.get(rival, "") for rival in rivals)
        yield [label, name, mode, f"{ours.seconds * 1e6:.1f}", f"{ours.noise:.0%}", *speeds, memory]


def _print_case(suite: str, case: GpuCase, timers: Timers) -> bool:
    """Returns whether the result was right. A wrong one is not timed."""
    contest = contest_of(suite, case)
    if fault := contest.fault():
        print(tables.line([case.label, f"WRONG in the sample: {fault}"]), flush=True)
        return False
    for name in contest.passes:
        for row in _rows(contest, case.label, name, timers):
            print(tables.line(row), flush=True)
    return True


def _table(suite: str, cases: list[GpuCase], timers: Timers) -> bool:
    """Returns whether no result was wrong. A tensor that does not fit on the card is left out."""
    headers = ["tensor", "pass", "timed as", "us", "noise", *(f"speed / {r}" for r in rivals_of(suite)), "peak MB"]
    print(f"\n## {suite}\n\n{tables.markdown(headers, [])}")
    return False not in [attempt(case.label, "ours", partial(_print_case, suite, case, timers)) for case in cases]


def _compile(suite: str, case: GpuCase) -> None:
    """Leaves the kernels in Triton's and Inductor's caches."""
    if contest := attempt(case.label, "ours", partial(contest_of, suite, case)):
        for name in contest.passes:
            for rival, prepare in contest.calls(name).items():
                if rival != "torch":  # it compiles nothing, and takes the most memory
                    measure(case.label, rival, prepare, {})
        del contest, prepare
    torch.cuda.empty_cache()


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    names = [*EVERY_SUITE]
    parser.add_argument("--suites", nargs="+", default=names, choices=names, metavar="SPEC", help="%(choices)s")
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
        if (cases := [case for case in EVERY_SUITE[suite] if any(text in case.label for text in arguments.only)])
    }
    if arguments.jobs > 0:
        with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
            for job in [pool.submit(_compile, suite, case) for suite, cases in work.items() for case in cases]:
                attempt("compiling ahead", "a process", job.result)  # what it left undone is compiled when it is timed
    timers: Timers = {"graph": _once, "eager": _once}
    if not REHEARSAL:
        timer = Timer(DEVICE)
        timers = {"graph": timer.cold, "eager": timer.eager}
    if wrong := [suite for suite, cases in work.items() if not _table(suite, cases, timers)]:
        sys.exit(f"a result is wrong in {', '.join(wrong)}")


if __name__ == "__main__":
    main()
