"""Times the Python side of a repeated eager call, through Triton's own binding, specialisation and cache lookup.

The kernels are compiled for sm_90. Only the driver's launcher is replaced, so nothing runs and the tensors are on the
CPU.
"""

import os
import time
import timeit
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
import triton

from benchmarks import tables
from benchmarks.shapes import ROOT
from codegen.execute.pytorch.child import module_at
from codegen.execute.triton.compiler import MOST_SHARED_BYTES, AbsentGpu

CALLS = 20  # in each round
Calls = dict[str, Callable[[], object]]


class IdleGpu(AbsentGpu):
    """Loads any kernel, and starts none."""

    utils = SimpleNamespace(
        get_device_properties=lambda device: {"max_shared_mem": MOST_SHARED_BYTES},
        load_binary=lambda *_: (0, 0, 0, 0, 1024),  # module, function, registers, spills and the most threads
        unload_module=lambda module: None,
    )

    def launcher_cls(self, *_: object) -> Callable[..., None]:
        return lambda *_: None


@triton.jit  # type: ignore[untyped-decorator]
def _kernel(x_ptr, y_ptr, stride, length, BLOCK: triton.language.constexpr):  # type: ignore[no-untyped-def]
    pass


def minimal(x: torch.Tensor) -> torch.Tensor:
    """What Triton's tutorial does for a row softmax, with no checks at all."""
    rows, length = x.shape
    y = torch.empty_like(x)
    _kernel[(rows,)](x, y, x.stride(0), length, BLOCK=triton.next_power_of_2(length))
    return y


def _module(path: Path) -> ModuleType:
    module = module_at(str(path))
    vars(module).update(_INTERPRETED=True)  # gets past the refusal of CPU tensors
    return module


def calls_of(clone: Path) -> Calls:
    softmax = _module(clone / "generated/auto/triton/softmax_auto.py").softmax
    cross_entropy = _module(clone / "generated/cross_entropy/triton/cross_entropy_auto.py").cross_entropy
    x, long, target = torch.empty(64, 1000), torch.empty(1, 16384), torch.zeros(64, dtype=torch.int64)
    leaf = x.clone().requires_grad_()

    def step(result: Any, gradient: torch.Tensor | None = None) -> None:
        result.backward(gradient)
        leaf.grad = None  # or the next backward would add to it

    return {
        "minimal wrapper": partial(minimal, x),
        "`softmax`": partial(softmax, x, -1),
        "`softmax`, in two launches": partial(softmax, long, -1),
        "`softmax` with its backward": lambda: step(softmax(leaf, -1), x),
        "`cross_entropy`": partial(cross_entropy, x, target),
        "`cross_entropy` with its backward": lambda: step(cross_entropy(leaf, target)),
    }


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gpu_python", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="the fastest of them counts")
    parser.add_argument("--against", type=Path, metavar="CLONE", help="also time the modules of another checkout")
    arguments = parser.parse_args()
    if os.environ.get("TRITON_INTERPRET") == "1":
        parser.error("TRITON_INTERPRET=1 would time the interpreter: unset it")
    if arguments.against and not (arguments.against / "generated").is_dir():
        parser.error(f"{arguments.against} has no folder generated/")
    triton.runtime.driver.set_active(IdleGpu("sm_90"))
    clones = [calls_of(clone) for clone in (ROOT, arguments.against) if clone]
    rounds: dict[str, list[list[float]]] = {name: [[] for _ in clones] for name in clones[0]}
    for _ in range(arguments.rounds):  # they take turns, so that a busy moment does not hit only one of them
        for name, by_clone in rounds.items():
            for calls, seconds in zip(clones, by_clone, strict=True):
                calls[name]()  # compiles, and warms the CPU's caches
                seconds.append(timeit.timeit(calls[name], timer=time.thread_time, number=CALLS) / CALLS)
    rows = []
    for name, by_clone in rounds.items():
        ours, *others = map(min, by_clone)
        rows.append([name, f"{ours * 1e6:.0f}", f"{ours / min(rounds['minimal wrapper'][0]):.1f}"])
        rows[-1] += [cell for other in others for cell in (f"{other * 1e6:.0f}", f"{ours / other:.2f}")]
    headers = ["call", "CPU time, us", "over the minimal wrapper", "the other's, us", "ours over the other's"]
    print(tables.markdown(headers[: len(rows[0])], rows))


if __name__ == "__main__":
    main()
