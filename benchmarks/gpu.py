"""Checks and times the generated modules on a GPU, beside a copy, PyTorch, torch.compile, FlagGems and Liger.

It needs only torch, triton and the checkout. With TRITON_INTERPRET=1 it rehearses on the CPU with tiny shapes.
"""

import importlib.metadata
import importlib.util
import multiprocessing
import sys
import timeit
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import geometric_mean
from unittest import mock

import torch
import triton

from benchmarks.gpu_calls import DEVICE, DTYPES, OPTIONAL, REHEARSAL, Contest, passes
from benchmarks.gpu_cases import UNSHIPPED, GpuCase, Suite, suites
from benchmarks.gpu_shared import timing

LARGE_BYTES = 64 * 10**6
LEAST_MARGIN = 0.03  # a smaller difference is never taken for a loss
Timers = dict[str, Callable[[timing.Call], timing.Time]]


@dataclass(frozen=True)
class Timing:
    case: GpuCase
    reads: int
    times: dict[str, timing.Time]  # ours, and each rival that ran

    def speed(self, rival: str) -> float:
        """Ours as a multiple of the rival's."""
        return self.times[rival].seconds / self.times["ours"].seconds

    def is_below(self, share: float, rival: str) -> bool:
        """Whether our speed is under that share of the rival's, by more than the noise of the two."""
        margin = max(LEAST_MARGIN, self.times["ours"].noise + self.times[rival].noise)
        return self.speed(rival) < share * (1 - margin)


def verdicts(timings: list[Timing], with_copy: bool) -> Iterator[tuple[str, list[str]]]:
    """Each target, and what misses it. A rival that failed cannot be beaten, so that counts as a miss."""

    def below(share: float, rival: str, among: list[Timing]) -> list[str]:
        return [t.case.label for t in among if rival not in t.times or t.is_below(share, rival)]

    for rival in ("torch", "torch.compile"):
        yield f"no tensor slower than {rival}", below(1, rival, timings)
    if not with_copy:
        return
    if speeds := [t.speed("torch") for t in timings if "torch" in t.times and t.case.has_columns]:
        mean = geometric_mean(speeds)
        yield f"at least 2 x torch where A0 > 1 (geometric mean {mean:.2f})", ["the mean"] * (mean < 2)
    large = [t for t in timings if t.case.elements * DTYPES[t.case.dtype].itemsize >= LARGE_BYTES]
    for reads, share in ((1, 0.85), (2, 0.60)):
        if among := [t for t in large if t.reads == reads]:
            target = f"from 64 MB, at least {share:.0%} of a copy's speed with {reads} read{'s' * (reads > 1)}"
            yield target, below(share, "copy", among)


def time_call(label: str, rival: str, call: timing.Call, timers: Timers) -> dict[str, timing.Time]:
    """By how it was timed. A rival that fails is reported and left out."""
    try:
        return {mode: timer(call) for mode, timer in timers.items()}
    except Exception as error:
        if rival == "ours":
            raise
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        print(f"{label}: {rival} failed with {cause}", file=sys.stderr)
        return {}


def _reads(suite: Suite, call: timing.Call) -> int:
    interface = triton.runtime.KernelInterface
    with mock.patch.object(interface, "__getitem__", autospec=True, side_effect=interface.__getitem__) as launch:
        call()
    return 1 if suite.is_fused or "resident" in launch.call_args.args[0].__name__ else 2


def _peak_megabytes(call: timing.Call) -> float:
    """What the call allocates at most, beyond its inputs."""
    if REHEARSAL:
        return 0
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def _row(contest: Contest, case: GpuCase, name: str, rivals: list[str], timers: Timers) -> dict[str, Timing]:
    suite, times, peaks, reads = contest.suite, {}, {}, 0
    for rival, call in contest.calls(name, rivals):
        # Liger's loss waits for the device, which no graph can hold.
        usable = {"eager": timers["eager"]} if rival == "Liger" and suite.is_fused else timers
        times[rival] = time_call(case.label, rival, call, usable)
        if times[rival]:
            peaks[rival] = _peak_megabytes(call)
        if rival == "ours":
            reads = _reads(suite, call)
    timings = {mode: Timing(case, reads, {r: by[mode] for r, by in times.items() if mode in by}) for mode in timers}
    memory = " / ".join(f"{peaks[r]:.1f}" if r in peaks else "-" for r in ("ours", *rivals) if r != "copy")
    for mode, result in timings.items():
        ours = result.times["ours"]
        speeds = [f"{result.speed(r):.2f}" if r in result.times else "failed" * (times.get(r) == {}) for r in rivals]
        row = [case.label, name, mode, str(reads), f"{ours.seconds * 1e6:.1f}", f"{ours.noise:.0%}", *speeds, memory]
        print(f"| {' | '.join(row)} |", flush=True)
    return timings


def _table(suite: Suite, cases: list[GpuCase], installed: list[str], timers: Timers) -> bool:
    """Returns whether every result was right."""
    rivals = ["plain"] if suite.plain else ["copy", "torch", "torch.compile", *installed]
    headers = ["tensor", "pass", "timed as", "reads", "us", "noise", *(f"speed / {r}" for r in rivals), "peak MB"]
    print(f"\n## {suite.name}\n\n| {' | '.join(headers)} |\n{'| --- ' * len(headers)}|")
    timings: dict[tuple[str, str], list[Timing]] = {}
    all_right = True
    for case in cases:
        contest = Contest(suite, case)
        if not contest.is_right():
            print(f"| {case.label} | WRONG |", flush=True)
            all_right = False
            continue
        for name in passes(suite):
            for mode, result in _row(contest, case, name, rivals, timers).items():
                timings.setdefault((name, mode), []).append(result)
    print()
    for (name, mode), results in () if suite.plain else timings.items():
        for target, misses in verdicts(results, with_copy=mode == "graph"):
            print(f"{name}, {mode}, {target}: {'missed by ' + '; '.join(misses) if misses else 'met'}")
    return all_right


def _compile(suite: Suite, case: GpuCase, installed: list[str]) -> None:
    """Leaves the kernels in Triton's and Inductor's caches."""
    contest = Contest(suite, case)
    for name in passes(suite):
        for rival, call in contest.calls(name, ["plain"] if suite.plain else ["torch.compile", *installed]):
            time_call(case.label, rival, call, {"once": _rehearsed})
    del contest, call
    torch.cuda.empty_cache()


def _rehearsed(call: timing.Call) -> timing.Time:
    return timing.Time(timeit.timeit(call, number=1))


def _version(package: str) -> str:
    return next((found.version for found in importlib.metadata.distributions(name=package)), "of unknown version")


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "--suites", nargs="+", default=[*suites()], choices=suites(), metavar="SPEC", help="%(choices)s"
    )
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="only labels with such a text")
    parser.add_argument("--jobs", type=int, default=0, metavar="N", help="first compile in N processes")
    arguments = parser.parse_args()
    if not REHEARSAL and not torch.cuda.is_available():
        sys.exit("there is no GPU; set TRITON_INTERPRET=1 to rehearse on the CPU")
    torch.manual_seed(0)
    installed = [name for name, (_, module) in OPTIONAL.items() if importlib.util.find_spec(module)]
    versions = {"torch": torch.__version__, "triton": triton.__version__, "CUDA": torch.version.cuda or "none"}
    versions |= {name: _version(OPTIONAL[name][0]) for name in installed}
    print("A rehearsal on the interpreter: these figures mean nothing." if REHEARSAL else torch.cuda.get_device_name())
    print(", ".join(f"{name} {version}" for name, version in versions.items()), flush=True)
    work = []
    for suite in map(suites().__getitem__, arguments.suites):
        if not suite.module:
            print(f"{suite.name} is left out until you run: {UNSHIPPED}")
        elif cases := [case for case in suite.cases if any(text in case.label for text in arguments.only)]:
            work.append((suite, cases))
    if arguments.jobs > 0:
        with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
            for job in [pool.submit(_compile, suite, case, installed) for suite, cases in work for case in cases]:
                job.result()
    timers: Timers = {"graph": _rehearsed, "eager": _rehearsed}
    if not REHEARSAL:
        timer = timing.Timer(DEVICE)
        timers = {"graph": timer.cold, "eager": timer.eager}
    if wrong := [suite.name for suite, cases in work if not _table(suite, cases, installed, timers)]:
        sys.exit(f"a result is wrong in {', '.join(wrong)}")


if __name__ == "__main__":
    main()
