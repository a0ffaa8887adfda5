"""Times a call on a GPU or an NPU."""

import time
from collections.abc import Callable
from statistics import median, quantiles
from typing import Any, NamedTuple

import torch

FLUSH_BYTES = 512 << 20  # several times any L2
MOST_REPEATS, FEWEST_REPEATS = 50, 5
SECONDS = 0.03  # a slow call is repeated until about this much time has passed
EAGER_CALLS = 10  # in a row, in each repeat
Call = Callable[[], Any]


class Time(NamedTuple):
    seconds: float  # the median
    noise: float = 0  # the range of the middle half of the repeats, as a share of the median

    @classmethod
    def of(cls, repeats: list[float]) -> "Time":
        low, _, high = quantiles(repeats)
        return cls(median(repeats), (high - low) / median(repeats))


class Timer:
    """Make it before the tensors. On a GPU it leaves the default stream, on which no graph can be captured."""

    def __init__(self, device: str) -> None:
        self.backend, self.has_graphs = getattr(torch, device), device == "cuda"
        if self.has_graphs:
            torch.cuda.set_stream(torch.cuda.Stream())
        self.flush = torch.empty(FLUSH_BYTES // 4, dtype=torch.float32, device=device)

    def cold(self, call: Call) -> Time:
        """The device's time, with L2 flushed before each run.

        A GPU replays a graph, so that nobody is charged for Python. On an NPU, Python runs while the flush does.
        """
        call()  # compiles
        graph = torch.cuda.CUDAGraph() if self.has_graphs else None
        if graph:
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                call()
        run = graph.replay if graph else call
        events = [[self.backend.Event(enable_timing=True) for _ in range(2)] for _ in range(self._repeats(run, 1))]
        for start, end in events:
            self.flush.zero_()
            start.record()
            run()
            end.record()
        self.backend.synchronize()
        return Time.of([start.elapsed_time(end) / 1000 for start, end in events])

    def eager(self, call: Call) -> Time:
        """Calls in a row, as a model makes them: the slower of Python and the device sets the time. L2 stays warm."""
        call()
        return Time.of([self._in_a_row(call, EAGER_CALLS) for _ in range(self._repeats(call, EAGER_CALLS))])

    def _in_a_row(self, call: Call, count: int) -> float:
        self.backend.synchronize()
        started = time.perf_counter()
        for _ in range(count):
            call()
        self.backend.synchronize()
        return (time.perf_counter() - started) / count

    def _repeats(self, call: Call, calls_each: int) -> int:
        return max(FEWEST_REPEATS, min(int(SECONDS / calls_each / self._in_a_row(call, 1)), MOST_REPEATS))
