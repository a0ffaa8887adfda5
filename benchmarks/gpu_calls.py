"""What the GPU benchmark times for one tensor: our module, and each rival."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
import torch._inductor.config

import codegen
from benchmarks import gpu_checks
from benchmarks.gpu_cases import LINEAR_SUITES, GpuCase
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
HAS_CHUNKED_LOSS = hasattr(torch.nn, "LinearCrossEntropyOptions")
CHECKED_TOKENS = 256  # of a `linear_` function, since PyTorch's side of the check holds their logits
Preparations = dict[str, Callable[[], timing.Call]]  # by rival; preparing a call may run it, and so may fail

torch._functorch.config.donated_buffer = False  # a compiled backward could otherwise run only once
torch._inductor.config.autotune_local_cache = False  # what it chose while other processes shared the GPU must not count


def rivals_of(suite: str) -> list[str]:
    if suite in LINEAR_SUITES:
        losses = ["torch chunked"] * HAS_CHUNKED_LOSS + ["Liger"] * ("liger_kernel" in INSTALLED)
        return ["torch", "torch.compile", *(losses if suite == "linear_cross_entropy" else ())]
    return ["plain"] if suite in PLAIN else ["copy", "torch", "torch.compile", *INSTALLED.values()]


def _compiled(function: Any) -> Any:
    torch.compiler.reset()
    return torch.compile(function, dynamic=False, backend="eager" if REHEARSAL else "inductor")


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
        if self.spec.op == "cross_entropy":  # as in loss.backward(), for which Liger skips a pass over the logits
            self.gradients = tuple(map(torch.ones_like, self.results))
        # Liger's loss makes its gradient in the forward, so a fused op's backward is not timed alone.
        self.passes = "forward", "forward and backward" if self.spec.is_fused else "backward"

    def fault(self) -> str | None:
        worst = gpu_checks.compare(self.module, self.spec, self.pair, self.x, self.dim)
        return None if worst.passed else str(worst)

    def calls(self, name: str) -> Preparations:
        """Ours, and those of the rivals that have this pass."""
        functions = {"ours": self.ours, "torch": self.pytorch, "torch.compile": _compiled(self.pytorch)}
        functions |= self._libraries(name)
        if self.suite in PLAIN:
            plain = codegen.torch_module(spec_named(PLAIN[self.suite]), "triton")
            functions["plain"] = workloads.functions(plain, self.spec, self.x, self.dim)[0]
        found: Preparations = {rival: partial(self._pass, name, function) for rival, function in functions.items()}
        found["copy"] = partial(self._bytes_alone, name)
        return {rival: found[rival] for rival in ("ours", *rivals_of(self.suite)) if rival in found}

    def _pass(self, name: str, function: workloads.Function) -> timing.Call:
        if name == "forward":
            return partial(function, self.x)
        if name == "backward":
            return workloads.backward(function, self.x, self.gradients)
        return workloads.forward_and_backward(function, self.x, self.gradients)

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


class LinearContest:
    """One head of a `linear_` suite. The case is its logits."""

    passes = ("forward and backward",)

    def __init__(self, suite: str, case: GpuCase) -> None:
        # PyTorch's chunked loss has no softcap. All rivals must do the same work, so none gets these options.
        self.suite, self.spec = suite, spec_named(suite).model_copy(update={"softcap": False, "label_smoothing": False})
        self.module = codegen.torch_module(self.spec, "triton")
        tokens, classes = (2, 40) if REHEARSAL else case.stored
        dtype = TORCH_TYPES[named_pair(self.spec.dtypes, case.dtype).input]
        self.head = workloads.linear_head(tokens, classes, dtype, DEVICE)
        self.options = workloads.other_arguments(self.spec, self.head[0].new_empty(()).expand(tokens, classes), 1)

    def fault(self) -> str | None:
        hidden, weight = self.head
        options = self.options | {"index": self.options["index"][:CHECKED_TOKENS]}
        ours, pytorch = workloads.linear_functions(self.module, self.spec, options)
        return gpu_checks.linear_fault(ours, pytorch, (hidden[:CHECKED_TOKENS], weight))

    def calls(self, name: str) -> Preparations:
        ours, pytorch = workloads.linear_functions(self.module, self.spec, self.options)
        functions = {"ours": ours, "torch": pytorch, "torch.compile": _compiled(pytorch)}
        functions |= {"torch chunked": self._chunked, "Liger": self._liger}
        rivals = "ours", *rivals_of(self.suite)
        return {rival: partial(workloads.linear_step, functions[rival], self.head) for rival in rivals}

    def _chunked(self, hidden: torch.Tensor, weight: torch.Tensor) -> workloads.Results:
        options = torch.nn.LinearCrossEntropyOptions()  # without them, it stores all logits
        return (torch.nn.functional.linear_cross_entropy(hidden, weight, self.options["index"], options=options),)

    def _liger(self, hidden: torch.Tensor, weight: torch.Tensor) -> workloads.Results:
        liger = import_module("liger_kernel.transformers.functional")
        return (liger.liger_fused_linear_cross_entropy(hidden, weight, self.options["index"]),)


def contest_of(suite: str, case: GpuCase) -> Contest | LinearContest:
    return LinearContest(suite, case) if suite in LINEAR_SUITES else Contest(suite, case)
