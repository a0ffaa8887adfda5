"""Checks and times the generated `auto` module on a GPU, beside a copy, PyTorch, torch.compile, FlagGems and Liger.

It needs only torch, triton and generated/. With TRITON_INTERPRET=1 it rehearses on the CPU with tiny shapes.
"""

import importlib
import importlib.metadata
import importlib.util
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import geometric_mean
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import triton

from benchmarks.gpu_cases import GpuCase, gpu_cases
from benchmarks.gpu_timing import DEVICE, REHEARSAL, Time, eager, load_module, replayed

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
LARGE_BYTES = 64 * 10**6
LEAST_MARGIN = 0.03  # a smaller difference is never taken for a loss
# The rivals that are timed where they are installed: their package, and the module that is imported.
OPTIONAL = {"FlagGems": ("flag-gems", "flag_gems"), "Liger": ("liger-kernel", "liger_kernel")}
Calls = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Timing:
    case: GpuCase
    size: int  # of x, in bytes
    reads: int
    times: dict[str, Time]  # ours, and each rival that ran

    def speed(self, rival: str) -> float:
        """Ours as a multiple of the rival's."""
        return self.times[rival].seconds / self.times["ours"].seconds

    def is_below(self, share: float, rival: str) -> bool:
        """Whether our speed is under that share of the rival's, by more than the noise of the two."""
        margin = max(LEAST_MARGIN, self.times["ours"].noise + self.times[rival].noise)
        return self.speed(rival) < share * (1 - margin)


def is_right(x: torch.Tensor, y: torch.Tensor, dim: int = 1) -> bool:
    """Relative to float64, with no absolute tolerance beyond the type's smallest step."""
    want = torch.softmax(x.double(), dim)
    info = torch.finfo(y.dtype)
    relative = 2e-5 if y.dtype == torch.float32 else 1.5 * info.eps
    return bool(((y - want).abs() <= relative * want.clamp(min=info.tiny) + 1e-37).all())


def is_right_gradient(dy: torch.Tensor, y: torch.Tensor, dx: torch.Tensor, dim: int = 1) -> bool:
    terms, info = dy.double() * y, torch.finfo(dx.dtype)
    want = terms - y * terms.sum(dim, keepdim=True)
    bound = 2e-5 * (terms.abs() + y * terms.abs().sum(dim, keepdim=True)) + info.eps * want.abs().clamp(min=info.tiny)
    return bool(((dx - want).abs() <= bound + 1e-37).all())


def _noise(case: GpuCase) -> torch.Tensor:
    storage = (3 * torch.randn(case.stored, device=DEVICE)).to(DTYPES[case.dtype])
    view = storage.as_strided(case.sizes, case.strides)
    return view.squeeze(2) if case.sizes[2:] == (1,) else view


def _compiled(function: Callable[..., torch.Tensor]) -> Any:
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, backend="eager" if REHEARSAL else "inductor")


def _forward_calls(module: ModuleType, case: GpuCase) -> tuple[Calls, bool]:
    """What to time, and whether our result is right."""
    x, dim = _noise(case), case.dim
    compiled, out = _compiled(lambda t: torch.softmax(t, dim)), x.new_empty(x.shape)
    calls: Calls = {
        "ours": lambda: module.softmax(x, dim),
        "copy": lambda: out.copy_(x),
        "torch": lambda: torch.softmax(x, dim),
        "torch.compile": lambda: compiled(x),
        "FlagGems": lambda: importlib.import_module("flag_gems").softmax(x, dim),
    }
    if dim == x.dim() - 1:
        calls["Liger"] = lambda: importlib.import_module("liger_kernel.ops.softmax").LigerSoftmaxFunction.apply(x)
    return calls, is_right(x, calls["ours"](), dim)


def _backward_calls(module: ModuleType, case: GpuCase) -> tuple[Calls, bool]:
    """It is dy that has the case's strides. An addition moves the same bytes, so it stands in for the copy."""
    dy, dim = _noise(case), case.dim
    y = torch.softmax(_noise(case), dim)
    compiled, out = _compiled(lambda a, b: torch._softmax_backward_data(a, b, dim, b.dtype)), torch.empty_like(y)
    calls: Calls = {
        "ours": lambda: module._backward_op(dy, y, dim, y.dtype),
        "copy": lambda: torch.add(dy, y, out=out),
        "torch": lambda: torch._softmax_backward_data(dy, y, dim, y.dtype),
        "torch.compile": lambda: compiled(dy, y),
    }
    return calls, is_right_gradient(dy, y, calls["ours"](), dim)


def time_calls(label: str, calls: Calls, timer: Callable[[Callable[[], Any]], Time]) -> dict[str, Time]:
    """A rival that fails is reported and left out."""
    times = {}
    for name, call in calls.items():
        try:
            times[name] = timer(call)
        except Exception as error:
            if name == "ours":
                raise
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            print(f"{label}: {name} failed with {cause}", file=sys.stderr)
    return times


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
    for reads, share in ((1, 0.85), (2, 0.60)):
        large = [t for t in timings if t.size >= LARGE_BYTES and t.reads == reads]
        target = f"from 64 MB, at least {share:.0%} of a copy's speed with {reads} read{'s' * (reads > 1)}"
        yield target, below(share, "copy", large)


def _table(module: ModuleType, cases: list[GpuCase], rivals: list[str], backward: bool) -> None:
    headers = ["tensor", "timed as", "reads", "us", "noise", *(f"speed / {rival}" for rival in rivals)]
    print(f"\n## {'Backward' if backward else 'Forward'}\n\n| {' | '.join(headers)} |\n{'| --- ' * len(headers)}|")
    timers = {"graph": replayed, "eager": eager}
    timings: dict[str, list[Timing]] = {mode: [] for mode in timers}
    interface = triton.runtime.KernelInterface
    for case in cases:
        tiny = tuple(min(size, limit) for size, limit in zip(case.stored, (2, 40, 3, 3), strict=False))
        with mock.patch.object(interface, "__getitem__", autospec=True, side_effect=interface.__getitem__) as launch:
            prepare = _backward_calls if backward else _forward_calls
            calls, right = prepare(module, replace(case, stored=tiny) if REHEARSAL else case)
        if not right:
            sys.exit(f"{case.label}: the result is wrong")
        reads = 1 if "resident" in launch.call_args.args[0].__name__ else 2
        calls = {name: call for name, call in calls.items() if name in ("ours", *rivals)}
        for mode, timer in timers.items():
            size = case.elements * DTYPES[case.dtype].itemsize
            timing = Timing(case, size, reads, time_calls(case.label, calls, timer))
            timings[mode].append(timing)
            ours = timing.times["ours"]
            speeds = [f"{timing.speed(r):.2f}" if r in timing.times else "failed" if r in calls else "" for r in rivals]
            row = [case.label, mode, str(reads), f"{ours.seconds * 1e6:.1f}", f"{ours.noise:.0%}", *speeds]
            print(f"| {' | '.join(row)} |", flush=True)
    print()
    for mode, results in timings.items():
        for target, misses in verdicts(results, with_copy=mode == "graph"):
            print(f"{mode}, {target}: {'missed by ' + '; '.join(misses) if misses else 'met'}")


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="only labels with such a text")
    only = parser.parse_args().only
    if not REHEARSAL and not torch.cuda.is_available():
        sys.exit("there is no GPU; set TRITON_INTERPRET=1 to rehearse on the CPU")
    torch.manual_seed(0)
    installed = [name for name, (_, module) in OPTIONAL.items() if importlib.util.find_spec(module)]
    versions = {"torch": torch.__version__, "triton": triton.__version__, "CUDA": torch.version.cuda or "none"}
    versions |= {name: _version(OPTIONAL[name][0]) for name in installed}
    print("A rehearsal on the interpreter: these figures mean nothing." if REHEARSAL else torch.cuda.get_device_name())
    print(", ".join(f"{name} {version}" for name, version in versions.items()), flush=True)
    module, rivals = load_module(), ["copy", "torch", "torch.compile"]
    cases = [case for case in gpu_cases() if any(text in case.label for text in only)]
    _table(module, cases, rivals + installed, backward=False)
    _table(module, cases, rivals, backward=True)


def _version(package: str) -> str:
    return next((found.version for found in importlib.metadata.distributions(name=package)), "of unknown version")


if __name__ == "__main__":
    main()
