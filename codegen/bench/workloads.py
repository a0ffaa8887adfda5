"""Each op as a call of our module, beside the PyTorch code that it replaces."""

from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import torch

from codegen.ops import op_of
from codegen.ops.softmax import masks
from codegen.spec import SoftmaxSpec

SCALE = 1 / 0.7
MASKED_SHARE = 0.125  # of a mask's elements, or of the rows that adjust_softmax_res fills
HIDDEN_SIZE = 4096  # of a `linear_` function, unless there are fewer classes
Results = tuple[torch.Tensor, ...]
Function = Callable[[torch.Tensor], Results]
OfHead = Callable[[torch.Tensor, torch.Tensor], Results]  # takes hidden states and a weight


def other_arguments(spec: SoftmaxSpec, x: torch.Tensor, dim: int) -> dict[str, Any]:
    """What the op takes beside x. The index and the mask are random, and the first key is never masked."""
    found: dict[str, Any] = {"scale": SCALE} if spec.scale else {}
    found |= op_of(spec).all_options
    if op_of(spec).takes("index"):
        found["index"] = torch.randint(x.shape[dim], x.shape[:dim] + x.shape[dim + 1 :]).to(x.device)
    if spec.mask:
        dropped = torch.rand(masks.usual_sizes(x.shape), device=x.device) < MASKED_SHARE
        dropped[..., 0] = False
        found["mask"] = dropped if spec.mask == "drop" else ~dropped
        if spec.has_added_mask:
            found["mask"] = torch.zeros_like(dropped, dtype=x.dtype).masked_fill(dropped, -torch.inf)
    return found


def functions(
    module: ModuleType, spec: SoftmaxSpec, x: torch.Tensor, dim: int, dtype: Any = None
) -> tuple[Function, Function]:
    """Ours and PyTorch's, for tensors like x. `dtype` is a softmax's result type."""
    ours, options = getattr(module, spec.op), other_arguments(spec, x, dim)
    if not spec.is_fused:
        scores, theirs = _scores(spec, x, options.get("mask")), getattr(torch, spec.op)
        return lambda t: (ours(t, dim, dtype, **options),), lambda t: (theirs(scores(t), dim, dtype),)
    if spec.op == "logsumexp":
        return lambda t: (ours(t, dim, **options),), lambda t: (_logits(spec, t).logsumexp(dim),)
    index = options.pop("index")
    if spec.op == "log_prob":
        return lambda t: tuple(ours(t, index, dim, **options)), lambda t: _log_prob(spec, t, index, dim)
    classes = min(x.dim() - 1, 1)
    return (
        lambda t: (ours(t.movedim(dim, classes), index, **options),),
        lambda t: (_loss(spec, t.movedim(dim, classes), index),),
    )


def linear_head(tokens: int, classes: int, dtype: Any, device: Any) -> Results:
    """Hidden states and a weight, whose logits are about as spread as `noise`."""
    size = min(HIDDEN_SIZE, classes)
    return noise((tokens, size), dtype, device), noise((classes, size), dtype, device) / (3 * size**0.5)


def linear_functions(module: ModuleType, spec: SoftmaxSpec, options: dict[str, Any]) -> tuple[OfHead, OfHead]:
    """Our `linear_` function, and PyTorch on whole logits. `options` are the `other_arguments` of the logits."""
    index, keywords = options["index"], {name: value for name, value in options.items() if name != "index"}

    def ours(hidden: torch.Tensor, weight: torch.Tensor) -> Results:
        found = getattr(module, f"linear_{spec.op}")(hidden, weight, index, **keywords)
        return tuple(found) if isinstance(found, tuple) else (found,)

    def pytorch(hidden: torch.Tensor, weight: torch.Tensor) -> Results:
        x = torch.nn.functional.linear(hidden, weight)
        return _log_prob(spec, x, index, 1) if spec.op == "log_prob" else (_loss(spec, x, index),)

    return ours, pytorch


def linear_step(function: OfHead, head: Results) -> Callable[[], Results]:
    """The forward, and the backward of the sum of its results. A loss thus gets the gradient 1, as in training."""
    leaves = [tensor.detach().requires_grad_() for tensor in head]
    return lambda: torch.autograd.grad([result.sum() for result in function(*leaves)], leaves)


def linear_steps(
    module: ModuleType, spec: SoftmaxSpec, tokens: int, classes: int, dtype: Any, device: Any
) -> tuple[Callable[[], Results], Callable[[], Results]]:
    """Ours and PyTorch's. Each includes its backward, if the spec has one."""
    head = linear_head(tokens, classes, dtype, device)
    both = linear_functions(module, spec, other_arguments(spec, head[0].new_empty(()).expand(tokens, classes), 1))
    ours, pytorch = (linear_step(function, head) if spec.autograd else partial(function, *head) for function in both)
    return ours, pytorch


def _scores(spec: SoftmaxSpec, x: torch.Tensor, mask: Any) -> Callable[[torch.Tensor], torch.Tensor]:
    """What goes before PyTorch's softmax. It stays in x's type, and the masks are joined ahead of time."""
    dropped = None if not spec.has_bool_mask else mask if spec.mask == "drop" else ~mask
    if spec.causal:
        queries, keys = x.shape[-2:]
        hidden = torch.ones(queries, keys, dtype=torch.bool, device=x.device).triu(keys - queries + 1)
        dropped = hidden if dropped is None else dropped | hidden

    def scores(t: torch.Tensor) -> torch.Tensor:
        t = t * SCALE if spec.scale else t
        t = t + mask if spec.mask == "add" else t
        return t if dropped is None else t.masked_fill(dropped, -torch.inf)

    return scores


def _logits(spec: SoftmaxSpec, x: torch.Tensor) -> torch.Tensor:
    """In fp32, which is the type of our results."""
    cap = op_of(spec).all_options.get("softcap")
    z = cap * (x.float() / cap).tanh() if cap else x.float()
    return z * SCALE if spec.scale else z


def _loss(spec: SoftmaxSpec, x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    smoothing = op_of(spec).all_options.get("label_smoothing", 0.0)
    return torch.nn.functional.cross_entropy(_logits(spec, x), index, label_smoothing=smoothing)


def _log_prob(spec: SoftmaxSpec, x: torch.Tensor, index: torch.Tensor, dim: int) -> Results:
    z = _logits(spec, x)
    logsumexp = z.logsumexp(dim)
    log_prob = z.gather(dim, index.unsqueeze(dim)).squeeze(dim) - logsumexp
    if not spec.entropy:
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
