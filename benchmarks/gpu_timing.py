"""Times a call on a GPU. With TRITON_INTERPRET=1 it runs the call once on the CPU instead, as a rehearsal."""

import importlib.util
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median, quantiles
from types import ModuleType
from typing import NamedTuple

import torch

from benchmarks.shapes import ROOT

REHEARSAL = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if REHEARSAL else "cuda"
MODULE = ROOT / "generated/auto/triton/softmax_auto.py"
FLUSH_BYTES = 256 << 20  # several times any L2
REPEATS = 50
EAGER_CALLS = 20  # in a row, in each repeat


class Time(NamedTuple):
    seconds: float  # the median
    noise: float = 0  # the range of the middle half of the repeats, as a share of the median

    @classmethod
    def of(cls, repeats: list[float]) -> "Time":
        low, _, high = quantiles(repeats)
        return cls(median(repeats), (high - low) / median(repeats))


def load_module(path: Path = MODULE) -> ModuleType:
    spec = importlib.util.spec_from_file_location("softmax_auto", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _rehearsed(call: Callable[[], object]) -> Time:
    started = time.perf_counter()
    call()
    return Time(time.perf_counter() - started)


def replayed(call: Callable[[], object]) -> Time:
    """Replays a CUDA graph, so that nobody is charged for Python, with L2 flushed before each run."""
    if REHEARSAL:
        return _rehearsed(call)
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
    return Time.of([start.elapsed_time(end) / 1000 for start, end in events])


def eager(call: Callable[[], object]) -> Time:
    """Calls in a row, as a model makes them: the slower of Python and the GPU sets the time. L2 is not flushed."""
    if REHEARSAL:
        return _rehearsed(call)
    call()
    repeats = []
    for _ in range(REPEATS):
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(EAGER_CALLS):
            call()
        torch.cuda.synchronize()
        repeats.append((time.perf_counter() - started) / EAGER_CALLS)
    return Time.of(repeats)
