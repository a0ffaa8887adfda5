"""Times the Python side of a repeated eager call beside that of a minimal Triton wrapper, with launches stubbed.

Nothing is launched, so the tensors are on the CPU.
"""

import time
import timeit
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import torch
import triton

from benchmarks.shapes import ROOT
from codegen.execute.pytorch.child import module_at

CALLS = 20  # in each round


@triton.jit  # type: ignore[untyped-decorator]
def _kernel(x_ptr: Any, y_ptr: Any, stride: Any, length: Any, BLOCK: Any) -> None:
    pass


def minimal(x: torch.Tensor) -> torch.Tensor:
    """What Triton's tutorial does for a row softmax, with no checks at all."""
    rows, length = x.shape
    y = torch.empty_like(x)
    _kernel[(rows,)](x, y, x.stride(0), length, BLOCK=triton.next_power_of_2(length))
    return y


def barest(x: torch.Tensor) -> torch.Tensor:
    """The same with a fixed block, which leaves only the allocation and the launch."""
    rows, length = x.shape
    y = torch.empty_like(x)
    _kernel[(rows,)](x, y, x.stride(0), length, BLOCK=128)
    return y


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu_python", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="the fastest of them counts")
    arguments = parser.parse_args()
    module = module_at(str(ROOT / "generated/auto/triton/softmax_auto.py"))
    # This gets past the refusal of CPU tensors. TRITON_INTERPRET would, but it slows Triton down.
    vars(module).update(_INTERPRETED=True)
    softmax = module.softmax
    small, long = torch.empty(8, 128), torch.empty(1, 16384)
    leaf = small.clone().requires_grad_()
    calls: dict[str, Callable[[], object]] = {
        "minimal wrapper": partial(minimal, small),
        "allocation and launch alone": partial(barest, small),
        "one launch": partial(softmax, small, -1),
        "two launches": partial(softmax, long, -1),
        "with a gradient, forward": partial(softmax, leaf, -1),
        "with a gradient, forward and backward": lambda: torch.autograd.grad(softmax(leaf, -1), leaf, small),
    }
    best = dict.fromkeys(calls, float("inf"))
    with mock.patch.object(type(_kernel), "run", lambda *args, **kwargs: None):
        for _ in range(arguments.rounds):  # they take turns, so that a busy moment does not hit only one of them
            for name, call in calls.items():
                best[name] = min(best[name], timeit.timeit(call, timer=time.thread_time, number=CALLS) / CALLS)
    print("| call | us | over the minimal wrapper |\n| --- | --- | --- |")
    for name, seconds in best.items():
        print(f"| {name} | {seconds * 1e6:.1f} | {seconds / best['minimal wrapper']:.2f} |")


if __name__ == "__main__":
    main()
