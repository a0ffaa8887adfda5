"""What the GPU benchmark times for one tensor: our module, and each rival."""

import os
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import torch
import torch._inductor.config

import codegen
from benchmarks.gpu_cases import GpuCase
from benchmarks.shapes import spec_named
from codegen.arguments.choose import named_pair
from codegen.bench import timing, workloads
from codegen.execute.pytorch.calls import TORCH_TYPES

REHEARSAL = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if REHEARSAL else "cuda"
LIBRARIES = {"flag_gems": "FlagGems", "liger_kernel": "Liger"}  # by the name of their module and of their package
INSTALLED = {name: rival for name, rival in LIBRARIES.items() if find_spec(name)}
# The only rival of a spec with `batch_invariant` is the spec without it.
PLAIN = {"invariant_softmax": "auto", "invariant_log_prob": "log_prob"}

torch._functorch.config.donated_buffer = False  # a compiled backward could otherwise run only once
torch._inductor.config.autotune_local_cache = False  # what it chose while other processes shared the GPU must not count


def rivals_of(suite: str) -> list[str]:
    return ["plain"] if suite in PLAIN else ["copy", "torch", "torch.compile", *INSTALLED.values()]


class Contest:
    """One tensor of a suite. In a softmax's backward, it is dy that has the case's strides."""

    def __init__(self, suite: str, case: GpuCase) -> None:
        if REHEARSAL:
            case = case._replace(stored=tuple(map(min, case.stored, (2, 40, 3, 3))))
        self.suite, self.case, self.dim, self.spec = suite, case, case.dim, spec_named(suite)
        self.module, self.pair = codegen.torch_module(self.spec, "triton"), named_pair(self.spec.dtypes, case.dtype)
        self.x = self._noise()
        self.ours, self.pytorch = workloads.functions(self.module, self.spec, self.x, self.dim)
        self.results = self.ours(self.x)
        self.gradients = tuple(map(torch.randn_like, self.results)) if self.spec.is_fused else (self._noise(),)
        # Liger's loss makes its gradient in the forward, so a fused op's backward is not timed alone.
        self.passes = "forward", "forward and backward" if self.spec.is_fused else "backward"

    def calls(self, name: str) -> Iterator[tuple[str, timing.Call]]:
        """Ours, and those of the rivals that have this pass. One at a time, since a backward holds memory."""
        torch.compiler.reset()
        compiled = torch.compile(self.pytorch, dynamic=False, backend="eager" if REHEARSAL else "inductor")
        functions = {"ours": self.ours, "torch": self.pytorch, "torch.compile": compiled, **self._libraries(name)}
        if self.suite in PLAIN:
            plain = codegen.torch_module(spec_named(PLAIN[self.suite]), "triton")
            functions["plain"] = workloads.functions(plain, self.spec, self.x, self.dim)[0]
        for rival in ("ours", *rivals_of(self.suite)):
            if rival == "copy":
                yield rival, self._bytes_alone(name)
            elif rival in functions and name == "forward":
                yield rival, partial(functions[rival], self.x)
            elif rival in functions:
                prepare = workloads.backward if name == "backward" else workloads.forward_and_backward
                yield rival, prepare(functions[rival], self.x, self.gradients)

    def _noise(self) -> torch.Tensor:
        view, stored = self.case.view, workloads.noise(self.case.stored, TORCH_TYPES[self.pair.input], DEVICE)
        x = stored.as_strided(view.sizes, view.strides)
        return x.squeeze(2) if view.sizes[2:] == (1,) else x

    def _bytes_alone(self, name: str) -> timing.Call:
        """The simplest op that moves what the pass must: a sum reads x, and an addition reads two tensors."""
        x, out = self.x, self.x.new_empty(self.x.shape)
        if self.spec.is_fused:
            return x.sum if name == "forward" else lambda: (x.sum(), out.copy_(x))
        if name == "forward":
            return partial(out.copy_, x)
        return partial(torch.add, *self.gradients, *self.results, out=out)

    def _libraries(self, name: str) -> dict[str, workloads.Function]:
        load = import_module  # only in a call, where a broken library is survived
        found: dict[str, workloads.Function] = {}
        has_rows = self.dim == self.x.dim() - 1
        if self.suite == "auto" and name == "forward":
            found["FlagGems"] = lambda t: (load("flag_gems").softmax(t, self.dim),)
            if has_rows:
                found["Liger"] = lambda t: (load("liger_kernel.ops.softmax").LigerSoftmaxFunction.apply(t),)
        if self.suite == "cross_entropy" and has_rows:
            target = workloads.other_arguments(self.spec, self.x, self.dim)["index"]
            found["Liger"] = lambda t: (load("liger_kernel.transformers.functional").liger_cross_entropy(t, target),)
        return found
