"""What the GPU benchmark times for one tensor: our module, and each rival."""

import importlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
import torch._inductor.config

from benchmarks import gpu_checks
from benchmarks.gpu_cases import GpuCase, Suite, suites
from benchmarks.gpu_shared import load_module, timing, workloads

REHEARSAL = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if REHEARSAL else "cuda"
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
# The rivals that are timed where they are installed: their package, and the module that is imported.
OPTIONAL = {"FlagGems": ("flag-gems", "flag_gems"), "Liger": ("liger-kernel", "liger_kernel")}
Calls = dict[str, timing.Call]

torch._functorch.config.donated_buffer = False  # a compiled backward could otherwise run only once
torch._inductor.config.autotune_local_cache = False  # what it chose while other processes shared the GPU must not count


def passes(suite: Suite) -> tuple[str, str]:
    """Liger's loss makes its gradient in the forward, so a fused op's backward is not timed alone."""
    return "forward", "forward and backward" if suite.is_fused else "backward"


class Contest:
    """One tensor of a suite. In a softmax's backward, it is dy that has the case's strides."""

    def __init__(self, suite: Suite, case: GpuCase) -> None:
        if REHEARSAL:
            case = replace(case, stored=tuple(map(min, case.stored, (2, 40, 3, 3))))
        self.suite, self.case, self.dim, self.x = suite, case, case.dim, _noise(case)
        self.ours, self.pytorch = self._functions(suite)
        self.results = self.ours(self.x)
        self.gradients = tuple(map(torch.randn_like, self.results)) if suite.is_fused else (_noise(case),)

    def _functions(self, suite: Suite) -> tuple[workloads.Function, workloads.Function]:
        assert suite.module
        return workloads.Workload(suite.op, **suite.keys).functions(load_module(suite.module), self.x, self.dim)

    def is_right(self) -> bool:
        (dx,) = workloads.backward(self.ours, self.x, self.gradients)()
        if self.suite.is_fused:
            wanted = self.pytorch(leaf := self.x.double().requires_grad_())
            (want,) = torch.autograd.grad(wanted, leaf, [gradient.double() for gradient in self.gradients])
            has_right_gradient = gpu_checks.is_right_fused_gradient(dx, want)
            return has_right_gradient and gpu_checks.are_right_statistics(self.results, wanted)
        (y,), (dy,), scale = self.results, self.gradients, workloads.SCALE if "scale" in self.suite.keys else 1
        if not gpu_checks.is_right_softmax(y, *self.pytorch(self.x.double())):
            return False
        parts = 8 if self.dim > 0 else 1  # all of attention's terms in float64 would not fit
        pieces = zip(dx.chunk(parts), dy.chunk(parts), y.chunk(parts), strict=True)
        return all(gpu_checks.is_right_softmax_gradient(*piece, self.dim, scale) for piece in pieces)

    def calls(self, name: str, rivals: list[str]) -> Iterator[tuple[str, timing.Call]]:
        """Ours, and those of the rivals that have this pass. One at a time, since a backward holds memory."""
        torch.compiler.reset()
        compiled = torch.compile(self.pytorch, dynamic=False, backend="eager" if REHEARSAL else "inductor")
        functions = {"ours": self.ours, "torch": self.pytorch, "torch.compile": compiled, **self._libraries(name)}
        if self.suite.plain:
            functions["plain"] = self._functions(suites()[self.suite.plain])[0]
        for rival in ("ours", *rivals):
            if rival == "copy":
                yield rival, self._bytes_alone(name)
            elif rival in functions and name == "forward":
                yield rival, partial(functions[rival], self.x)
            elif rival in functions:
                prepare = workloads.backward if name == "backward" else workloads.forward_and_backward
                yield rival, prepare(functions[rival], self.x, self.gradients)

    def _bytes_alone(self, name: str) -> timing.Call:
        """The simplest op that moves what the pass must: a sum reads x, and an addition reads two tensors."""
        x, out = self.x, self.x.new_empty(self.x.shape)
        if self.suite.is_fused:
            return x.sum if name == "forward" else lambda: (x.sum(), out.copy_(x))
        if name == "forward":
            return partial(out.copy_, x)
        return partial(torch.add, *self.gradients, *self.results, out=out)

    def _libraries(self, name: str) -> dict[str, workloads.Function]:
        load = importlib.import_module  # only in a call, where a broken library is survived
        found: dict[str, workloads.Function] = {}
        has_rows = self.dim == self.x.dim() - 1
        if self.suite.name == "auto" and name == "forward":
            found["FlagGems"] = lambda t: (load("flag_gems").softmax(t, self.dim),)
            if has_rows:
                found["Liger"] = lambda t: (load("liger_kernel.ops.softmax").LigerSoftmaxFunction.apply(t),)
        if self.suite.op == "cross_entropy" and has_rows:
            target = torch.randint(self.x.shape[1], self.x.shape[:1], device=DEVICE)
            found["Liger"] = lambda t: (load("liger_kernel.transformers.functional").liger_cross_entropy(t, target),)
        return found


def _noise(case: GpuCase) -> torch.Tensor:
    view = workloads.noise(case.stored, DTYPES[case.dtype], DEVICE).as_strided(case.sizes, case.strides)
    return view.squeeze(2) if case.sizes[2:] == (1,) else view
