"""Each op as a call of our module, beside the PyTorch code that it replaces.

It imports only torch, so that the GPU benchmark can load it by its path.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

SCALE = 1 / 0.7
MASKED_SHARE = 0.125  # of a mask's elements, or of the rows that adjust_softmax_res fills
Results = tuple[torch.Tensor, ...]
Function = Callable[[torch.Tensor], Results]


@dataclass(frozen=True)
class Workload:
    """An op, with the keys of its spec."""

    op: str
    scale: bool = False
    entropy: bool = False
    mask: str | None = None
    causal: bool = False

    def functions(self, module: ModuleType, x: torch.Tensor, dim: int, dtype: Any = None) -> tuple[Function, Function]:
        """Ours and PyTorch's, for tensors like x. Other inputs are random, and `dtype` is a softmax's result type."""
        ours, options = getattr(module, self.op), {"scale": SCALE} if self.scale else {}
        if self.op in ("softmax", "log_softmax"):
            masks = {"mask": self.random_mask(x)} if self.mask else {}
            scores, theirs = self.scores(x, **masks), getattr(torch, self.op)
            return lambda t: (ours(t, dim, dtype, **options, **masks),), lambda t: (theirs(scores(t), dim, dtype),)
        if self.op == "logsumexp":
            return lambda t: (ours(t, dim, **options),), lambda t: (self._logits(t).logsumexp(dim),)
        index = torch.randint(x.shape[dim], x.shape[:dim] + x.shape[dim + 1 :]).to(x.device)
        if self.op == "log_prob":
            return lambda t: tuple(ours(t, index, dim, **options)), lambda t: self._log_prob(t, index, dim)
        loss, classes = torch.nn.functional.cross_entropy, min(x.dim() - 1, 1)
        return (
            lambda t: (ours(t.movedim(dim, classes), index, **options),),
            lambda t: (loss(self._logits(t).movedim(dim, classes), index),),
        )

    def random_mask(self, x: torch.Tensor) -> torch.Tensor:
        """Attention's heads share it, as in [B, 1, Q, K]. The first key is never masked."""
        sizes = (*x.shape[:-3], 1, *x.shape[-2:]) if x.dim() > 2 else x.shape
        dropped = torch.rand(sizes, device=x.device) < MASKED_SHARE
        dropped[..., 0] = False
        if self.mask == "add":
            return torch.zeros_like(dropped, dtype=x.dtype).masked_fill(dropped, -torch.inf)
        return dropped if self.mask == "drop" else ~dropped

    def scores(self, x: torch.Tensor, mask: torch.Tensor | None = None) -> Callable[[torch.Tensor], torch.Tensor]:
        """What goes before PyTorch's softmax. It stays in x's type, and the masks are joined ahead of time."""
        dropped = None if mask is None or self.mask == "add" else mask if self.mask == "drop" else ~mask
        if self.causal:
            queries, keys = x.shape[-2:]
            hidden = torch.ones(queries, keys, dtype=torch.bool, device=x.device).triu(keys - queries + 1)
            dropped = hidden if dropped is None else dropped | hidden

        def scores(t: torch.Tensor) -> torch.Tensor:
            t = t * SCALE if self.scale else t
            t = t + mask if self.mask == "add" else t
            return t if dropped is None else t.masked_fill(dropped, -torch.inf)

        return scores

    def _logits(self, x: torch.Tensor) -> torch.Tensor:
        """At least fp32, which is the type of our results."""
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        return wide * SCALE if self.scale else wide

    def _log_prob(self, x: torch.Tensor, index: torch.Tensor, dim: int) -> Results:
        z = self._logits(x)
        logsumexp = z.logsumexp(dim)
        log_prob = z.gather(dim, index.unsqueeze(dim)).squeeze(dim) - logsumexp
        if not self.entropy:
            return log_prob, logsumexp
        return log_prob, logsumexp, logsumexp - (z.softmax(dim) * z).sum(dim)


def adjust_functions(
    module: ModuleType, res: torch.Tensor, dtype: Any, value: float, columns: int
) -> tuple[Function, Function]:
    """adjust_softmax_res and a masked fill, where some of the rows have `value` as their max, of type `dtype`.

    `columns` is how many values each row has in the maxima. In both layouts of res, the rows are the last dim but one.
    """
    matches = torch.rand(res.shape[-2], 1, device=res.device) < MASKED_SHARE
    maxima = torch.zeros(res.shape[-2], columns, dtype=dtype, device=res.device).masked_fill(matches, value)
    return lambda t: (module.adjust_softmax_res(t, maxima),), lambda t: (t.masked_fill_(maxima[:, :1] == value, 0),)


def noise(sizes: Sequence[int], dtype: Any, device: Any) -> torch.Tensor:
    return torch.empty(sizes, dtype=dtype, device=device).normal_(0, 3)


def backward(function: Function, x: torch.Tensor, gradients: Results) -> Callable[[], Results]:
    """The backward alone: the forward runs once, now."""
    leaf = x.detach().requires_grad_()
    results = function(leaf)
    return lambda: torch.autograd.grad(results, leaf, gradients, retain_graph=True)


def forward_and_backward(function: Function, x: torch.Tensor, gradients: Results) -> Callable[[], Results]:
    leaf = x.detach().requires_grad_()
    return lambda: torch.autograd.grad(function(leaf), leaf, gradients)
