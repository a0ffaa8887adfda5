"""Checks and times the generated `auto` module on a GPU, beside a copy, torch.softmax, torch.compile and FlagGems.

It needs only torch, triton and generated/. With TRITON_INTERPRET=1 it rehearses on the CPU with tiny shapes.
"""

import importlib.util
import os
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean, median
from types import ModuleType
from unittest import mock

import torch

from benchmarks.shapes import ROOT, Case, cases, markdown

REHEARSAL = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if REHEARSAL else "cuda"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
FLUSH_BYTES = 256 << 20  # several times any L2
LARGE_BYTES = 64 * 10**6
REPEATS = 50


@dataclass(frozen=True)
class Timing:
    case: Case
    size: int  # of x, in bytes
    reads: int
    seconds: dict[str, float]

    def speed(self, rival: str) -> float:
        """Ours as a multiple of the rival's."""
        return self.seconds[rival] / self.seconds["ours"]


def load_module() -> ModuleType:
    spec = importlib.util.spec_from_file_location("softmax_auto", ROOT / "generated/auto/triton/softmax_auto.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def is_right(x: torch.Tensor, y: torch.Tensor) -> bool:
    """Relative to float64, with no absolute tolerance beyond the type's smallest step."""
    want = torch.softmax(x.double(), 1)
    info = torch.finfo(y.dtype)
    relative = 2e-5 if y.dtype == torch.float32 else 1.5 * info.eps
    return bool(((y - want).abs() <= relative * want.clamp(min=info.tiny) + 1e-37).all())


def median_seconds(call: Callable[[], object]) -> float:
    """Replays a CUDA graph, so that no rival is charged for Python, with L2 flushed before each run."""
    if REHEARSAL:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started
    for _ in range(3):
        call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    flush = torch.empty(FLUSH_BYTES, dtype=torch.int8, device=DEVICE)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(REPEATS)]
    for start, end in events:
        flush.zero_()
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return float(median(start.elapsed_time(end) for start, end in events)) / 1000


def time_case(module: ModuleType, case: Case) -> Timing:
    shape = (
        [min(size, limit) for size, limit in zip(case.shape, (2, 9000, 3), strict=True)] if REHEARSAL else case.shape
    )
    x = (3 * torch.randn(*shape, device=DEVICE)).to(DTYPES[case.dtype]).squeeze(2)
    with mock.patch.object(module, "_split_tiling", wraps=module._split_tiling) as split:
        if not is_right(x, module.softmax(x, 1)):
            sys.exit(f"{case.label}: the result is wrong")
    torch.compiler.reset()
    compiled = torch.compile(lambda t: torch.softmax(t, 1), dynamic=False, backend="eager" if REHEARSAL else "inductor")
    y = torch.empty_like(x)
    calls = {
        "ours": lambda: module.softmax(x, 1),
        "copy": lambda: y.copy_(x),
        "torch.softmax": lambda: torch.softmax(x, 1),
        "torch.compile": lambda: compiled(x),
    }
    if not REHEARSAL and importlib.util.find_spec("flag_gems"):
        import flag_gems

        calls["FlagGems"] = lambda: flag_gems.softmax(x, 1)
    return Timing(case, x.nbytes, 1 + split.called, {name: median_seconds(call) for name, call in calls.items()})


def verdicts(timings: list[Timing]) -> Iterator[tuple[str, list[str]]]:
    """Each target, and what misses it."""
    for rival in ("torch.softmax", "torch.compile"):
        yield f"no shape slower than {rival}", [t.case.label for t in timings if t.speed(rival) < 1]
    mean = geometric_mean(t.speed("torch.softmax") for t in timings if t.case.shape[2] > 1)
    yield f"at least 2 x torch.softmax where A0 > 1 (geometric mean {mean:.2f})", ["the mean"] * (mean < 2)
    for reads, share in ((1, 0.85), (2, 0.60)):
        large = [t for t in timings if t.size >= LARGE_BYTES and t.reads == reads]
        target = f"from 64 MB, at least {share:.0%} of a copy's speed with {reads} read{'s' * (reads > 1)}"
        yield target, [t.case.label for t in large if t.speed("copy") < share]


def main() -> None:
    ArgumentParser("python -m benchmarks.gpu", description=__doc__).parse_args()
    if not REHEARSAL and not torch.cuda.is_available():
        sys.exit("there is no GPU; set TRITON_INTERPRET=1 to rehearse on the CPU")
    torch.manual_seed(0)
    module = load_module()
    timings = [time_case(module, case) for case in cases()]
    rivals = list(timings[0].seconds)[1:]
    print("A rehearsal on the interpreter: these figures mean nothing." if REHEARSAL else torch.cuda.get_device_name())
    rows = [
        [t.case.label, t.reads, f"{t.seconds['ours'] * 1e6:.1f}", *(f"{t.speed(r):.2f}" for r in rivals)]
        for t in timings
    ]
    print(markdown(["shape", "reads", "us", *(f"speed / {rival}" for rival in rivals)], rows))
    for target, misses in verdicts(timings):
        print(f"{target}: {'missed by ' + ', '.join(misses) if misses else 'met'}")


if __name__ == "__main__":
    main()
