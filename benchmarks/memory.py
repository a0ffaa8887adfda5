"""Prints the tables of docs/pytorch-linear.md: peak memory, matmuls and bytes moved, counted on meta tensors."""

import weakref
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import codegen
from benchmarks.shapes import ROOT
from benchmarks.tables import markdown

CLASSES, TEMPERATURE = 151936, 0.7
HEADS = ((16384, 4096), (4096, 4096), (8192, 1024))  # tokens, H
HARDLY_READ = ("gather", "nll_loss_forward", "nll_loss_backward", "new_zeros")  # these ops skip most of their inputs
Function = Callable[..., Any]
Cost = tuple[float, float]  # the peak in GiB, and the matmuls' work as a multiple of that of the logits


class Counts(TorchDispatchMode):  # type: ignore[misc]
    """The bytes of each op's inputs and results, the most that the results hold at one time, and the matmuls' work."""

    def __init__(self) -> None:
        super().__init__()
        self.moved = self.held = self.peak = self.products = 0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = op.overloadpacket.__name__, kwargs or {}
        returned = op(*args, **kwargs)
        inputs, results = (list(filter(torch.is_tensor, tree_leaves(tree))) for tree in ((args, kwargs), returned))
        if name in ("mm", "addmm", "addmm_"):
            left, right = list(filter(torch.is_tensor, args))[-2:]
            self.products += left.numel() * right.shape[1]
        known = [tensor.untyped_storage() for tensor in inputs]
        made = [each for each in map(Tensor.untyped_storage, results) if all(each is not other for other in known)]
        if made:  # a view moves nothing, and an expanded tensor only what it stores
            touched = results if name in HARDLY_READ else inputs + results
            self.moved += sum(min(tensor.nbytes, tensor.untyped_storage().nbytes()) for tensor in touched)
        for storage in made:
            self._hold(storage.nbytes())
            weakref.finalize(storage, self._hold, -storage.nbytes())
        return returned

    def _hold(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)


def counted(function: Function, *inputs: Tensor) -> Counts:
    """The forward, and the backward for each input that needs a gradient."""
    leaves = [tensor for tensor in inputs if tensor.requires_grad]
    gradients = [torch.ones_like(result) for result in tree_leaves(function(*inputs))]
    with (counts := Counts()):
        torch.autograd.grad(tree_leaves(function(*inputs)), leaves, gradients)
    return counts


def head_cost(function: Function, tokens: int, size: int, dtype: Any = torch.bfloat16, frozen: bool = False) -> Cost:
    hidden, weight, labels = _head(tokens, size, dtype)
    return _cost(counted(function, hidden.requires_grad_(), weight.requires_grad_(not frozen), labels), hidden)


def _head(tokens: int, size: int, dtype: Any) -> tuple[Tensor, Tensor, Tensor]:
    hidden = torch.empty(tokens, size, dtype=dtype, device="meta")
    return hidden, hidden.new_empty(CLASSES, size), hidden.new_empty(tokens, dtype=torch.int64)


def _cost(counts: Counts, hidden: Tensor) -> Cost:
    return counts.peak / 2**30, counts.products / (hidden.numel() * CLASSES)


def _module(path: str) -> Any:
    return codegen.torch_module(codegen.load_spec(ROOT / f"{path}.yaml"), "triton")


def _eager_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), labels)


def _eager_policy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    log_p = (logits.float() / TEMPERATURE).log_softmax(-1)
    chosen, counts = log_p.gather(-1, labels.clamp(min=0)[..., None])[..., 0], labels != -100
    return chosen * counts, -(log_p.exp() * log_p).sum(-1) * counts


def _eager_attention(scores: Tensor, padding: Tensor) -> Tensor:
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    masked = (scores * 0.125).masked_fill(padding | future, torch.finfo(scores.dtype).min)
    return masked.softmax(-1, dtype=torch.float32).to(scores.dtype)


def _on_whole_logits(function: Function) -> Function:
    return lambda hidden, weight, labels: function(functional.linear(hidden, weight), labels)


class _MetaOfTypeCuda(str):
    type = "cuda"


class _AsIfOnAGpu(Tensor):  # type: ignore[misc]
    """A meta tensor for code that reads `device.type`."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    device = _MetaOfTypeCuda("meta")


def _pytorchs_chunks(policy: str, tokens: int, size: int) -> Cost:
    """The body of torch 2.13's op, which makes the gradients too. Its buffers and defaults are those for a GPU."""
    options = torch.nn.LinearCrossEntropyOptions(acc_policy=policy, acc_dtype=torch.float32)
    chunk = options._adjust(tokens, size, CLASSES, torch.bfloat16, torch.device("cuda")).batch_chunk_size
    body = import_module("torch.nn.modules.linear_cross_entropy")._linear_cross_entropy_batch_chunked_accumulator
    hidden, weight, labels = _head(tokens, size, torch.bfloat16)
    head = hidden.as_subclass(_AsIfOnAGpu), weight, labels
    with Counts() as counts:
        body(*head, None, None, "mean", -100, 0.0, chunk, policy, torch.float32, True, True, False)
    return _cost(counts, hidden)


def head_table() -> str:
    loss, policy = _module("examples/linear_cross_entropy"), _module("examples/linear_log_prob")
    functions = {
        "eager PyTorch, with fp32 logits": _on_whole_logits(_eager_loss),
        "`F.linear_cross_entropy`, with no options": functional.linear_cross_entropy,
        "our `cross_entropy` on whole logits": _on_whole_logits(loss.cross_entropy),
        "our `linear_cross_entropy`, mean or sum": loss.linear_cross_entropy,
        'the same with `reduction="none"`': partial(loss.linear_cross_entropy, reduction="none"),
        "our `linear_log_prob`, with the entropy": policy.linear_log_prob,
    }
    costs: dict[str, Function] = {name: partial(head_cost, function) for name, function in functions.items()}
    for name, function in {"cross_entropy": loss.linear_cross_entropy, "log_prob": policy.linear_log_prob}.items():
        costs[f"our `linear_{name}`, frozen weight"] = partial(head_cost, function, frozen=True)
    for name in ("compact", "balanced"):
        costs[f"`F.linear_cross_entropy` in chunks, `{name}`"] = partial(_pytorchs_chunks, name)
    rows = []
    for name, cost in costs.items():
        found = [cost(*head) for head in HEADS]
        rows.append([name, *(f"{peak:.2f}" for peak, _ in found), f"{found[0][1]:g}"])
    return markdown(["Peak, GiB", *(f"{tokens} tokens, H {size}" for tokens, size in HEADS), "Matmuls"], rows)


def element_table() -> str:
    softmax, log_prob = _module("specs/attention").softmax, _module("specs/log_prob").log_prob
    with torch.device("meta"):
        logits = torch.empty(4096, CLASSES, dtype=torch.bfloat16, requires_grad=True)
        scores = torch.empty(8, 32, 2048, 2048, dtype=torch.bfloat16, requires_grad=True)
        labels, padding = torch.empty(4096, dtype=torch.int64), torch.empty(8, 1, 1, 2048, dtype=torch.bool)
    parts = {
        "Loss": (_eager_loss, _module("specs/cross_entropy").cross_entropy, logits, labels),
        "Log-probabilities and entropy": (_eager_policy, partial(log_prob, scale=1 / TEMPERATURE), logits, labels),
        "Attention's softmax": (_eager_attention, lambda x, mask: softmax(x, -1, mask=mask), scores, padding),
    }
    rows = []
    for name, (eager, ours, x, other) in parts.items():
        both = [counted(function, x, other) for function in (eager, ours)]
        sizes = [*(counts.moved for counts in both), *(counts.peak for counts in both)]
        rows.append([name, *(f"{size / x.numel():.1f}" for size in sizes)])
    return markdown(["Part", "Eager: moved", "Ours: moved", "Eager: peak", "Ours: peak"], rows)


if __name__ == "__main__":
    print(element_table(), head_table(), sep="\n\n")
