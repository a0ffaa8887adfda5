"""Checks of `linear_log_prob` and `linear_cross_entropy`. These run as those of usage.py do.

The reference is the module's plain function on whole logits, which the cases check, with matmuls in float64. The inputs
are small multiples of a power of two, so the logits are exact in every type and in any order of their sums.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import torch

from codegen.execute.pytorch.calls import TORCH_TYPES
from codegen.ops import op_of
from codegen.spec import Pair, SoftmaxSpec
from codegen.verify.usage import ops_seen, raises

NAMES = ("hidden", "linear_weight", "linear_bias")
ROUNDINGS = 4  # the gradient of the logits here and in the reference, a chunk's product, and the sum of the chunks
FP32_ERROR = 1e-5  # of the kernels and of the merge of their statistics
Head = Sequence[Any]  # hidden, linear_weight, and linear_bias or None


@contextmanager
def small_chunks(module: ModuleType, size: int = 4) -> Iterator[None]:
    sizes: dict[str, Any] = {name: size for name in ("CHUNK_TOKENS", "CHUNK_CLASSES") if hasattr(module, name)}
    assert sizes, "[missing-name] verify lowers CHUNK_TOKENS and CHUNK_CLASSES to get several chunks; keep those names"
    with mock.patch.multiple(module, **sizes):
        yield


def sample(device: str, pair: Pair) -> tuple[Head, torch.Tensor]:
    """6 tokens and 11 classes. The labels are the first and the last class of chunks, and one is ignored."""
    random = torch.Generator().manual_seed(0)
    head = [torch.randint(-2, 3, sizes, generator=random) / 2 for sizes in ((2, 3, 8), (11, 8), (11,))]
    index = torch.tensor([[0, 3, -100], [4, 10, 3]], device=device)
    return [each.to(device, TORCH_TYPES[pair.input]) for each in head], index


def _reals(spec: SoftmaxSpec) -> dict[str, Any]:
    return {scalar.name: 0.75 for scalar in op_of(spec).keywords if scalar.is_real}


def _reductions(spec: SoftmaxSpec) -> list[dict[str, Any]]:
    return [{"reduction": each} for each in ("mean", "sum", "none")] if spec.op == "cross_entropy" else [{}]


def _results(found: Any) -> list[torch.Tensor]:
    return list(found) if isinstance(found, tuple) else [found]


def _arriving(results: Sequence[torch.Tensor], factor: float) -> list[torch.Tensor]:
    """Another gradient for each token and each result."""
    values = (torch.linspace(1.5, -number, each.numel()) for number, each in enumerate(results, 1))
    return [(factor * each).view(result.shape).to(result) for each, result in zip(values, results, strict=True)]


def _within(what: str, got: torch.Tensor, want: torch.Tensor, bound: torch.Tensor) -> None:
    assert got.shape == want.shape, f"[wrong-shape] {what} is {list(got.shape)}, not {list(want.shape)}"
    got = got.detach().cpu().double()
    is_right = ((got - want).abs() <= bound) | (got == want) | (got.isnan() & want.isnan())
    assert is_right.all(), f"[wrong-value] {what} has {got[~is_right][0]:g} where {want[~is_right][0]:g} is right"


class Expected:
    """What the plain function gives. `factor` scales the gradients that arrive, as a loss scaler does."""

    def __init__(
        self, module: ModuleType, spec: SoftmaxSpec, head: Head, index: torch.Tensor, factor: float, **keywords: Any
    ) -> None:
        self.function, self.index = partial(getattr(module, f"linear_{spec.op}"), **keywords), index
        self.factor, self.has_gradients, self.dtype = factor, spec.autograd, head[0].dtype
        hidden, weight = (each.cpu().double() for each in head[:2])
        bias = None if head[2] is None else head[2].cpu().double()
        tokens, self.shape = hidden[None].flatten(0, -2), hidden.shape[:-1]
        logits = torch.nn.functional.linear(tokens, weight, bias).to(self.dtype).to(index.device)
        flat_index = index.reshape(len(tokens), *index.shape[len(self.shape) :])
        results = _results(getattr(module, spec.op)(logits.requires_grad_(spec.autograd), flat_index, **keywords))
        results = [each.view(self.shape + each.shape[1:]) if each.dim() else each for each in results]
        self.results = [each.detach().cpu().double() for each in results]
        if spec.autograd:
            d_logits = torch.autograd.grad(results, logits, _arriving(results, factor))[0].cpu().double()
            self.gradients = (d_logits @ weight).view(hidden.shape), d_logits.T @ tokens, d_logits.sum(0)
            kind, largest = torch.finfo(self.dtype), d_logits.nan_to_num(0).abs().sum(1, keepdim=True)
            errors = ROUNDINGS * kind.eps / 2 * (d_logits.abs() + kind.tiny) + FP32_ERROR * largest
            self.bounds = (errors @ weight.abs()).view(hidden.shape), errors.T @ tokens.abs(), errors.sum(0)

    def check(self, what: str, head: Head, frozen: str = "", classes: slice = slice(None), **keywords: Any) -> None:
        """`head` has the range `classes`. The backward runs twice, and the second time counts."""
        leaves = {
            name: each.detach().requires_grad_(self.has_gradients and name != frozen)
            for name, each in zip(NAMES, head, strict=True)
            if each is not None
        }
        hidden, weight, bias = map(leaves.get, NAMES)
        results = _results(self.function(hidden, weight, self.index, linear_bias=bias, **keywords))
        for got, want in zip(results, self.results, strict=True):
            assert got.dtype == torch.float32, f"[wrong-shape] {what}: a result is {got.dtype}"
            _within(f"{what}: a result", got, want, FP32_ERROR * (1 + want.abs().nan_to_num(0, 0)))
        if not self.has_gradients:
            return
        trained = {name: leaf for name, leaf in leaves.items() if name != frozen}
        for _ in range(2):
            found = torch.autograd.grad(results, [*trained.values()], _arriving(results, self.factor), True)
        for name, got in zip(trained, found, strict=True):
            number, rows = NAMES.index(name), slice(None) if name == "hidden" else classes
            bound = self.bounds[number][rows] + torch.finfo(self.dtype).tiny * torch.finfo(self.dtype).eps
            _within(f"{what}: the gradient of {name}", got, self.gradients[number][rows], bound)


def options(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    head, index = sample(device, pair)
    with small_chunks(module):
        for reduction in _reductions(spec):
            keywords = reduction | _reals(spec)
            Expected(module, spec, head, index, 1, **keywords).check(f"with {keywords}", head)
            if reduction:
                weights = torch.linspace(0, 2, 11).to(device)
                Expected(module, spec, head, index, 1, weight=weights, **reduction).check("with class weights", head)
        if spec.op == "log_prob":
            several = torch.stack([index, index.flip(1) % 11, index], -1)
            several[0, 2] = -100
            Expected(module, spec, head, several, 1, **_reals(spec)).check("several indices", head)
        plain = [*head[:2], None]
        expected = Expected(module, spec, plain, index.clamp(min=0).int(), 1, ignore_index=3)
        expected.check("a frozen weight", plain, "linear_weight")
        with mock.patch.object(torch.compiler, "is_compiling", return_value=True):
            expected.check("as one op", plain, "hidden")
            ops = ops_seen(partial(expected.function, *head[:2], index))
        assert ops and all("linear" in op.name() for op in ops), "[hidden-op] a compiler would unroll the chunks"


def edges(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    (hidden, weight, bias), index = sample(device, pair)
    banned = bias.masked_fill(torch.arange(11, device=device) // 4 == 1, -math.inf)
    for reduction in _reductions(spec)[::2]:
        cases = {
            "a bad label": ([hidden[0], weight, bias], index[0] + 8 * (index[0] == 3), 1),
            "a bad label that nothing uses": ([hidden[0], weight, bias], index[0] + 8 * (index[0] == 3), 0),
            "a chunk of -inf": ([hidden[0], weight, banned], index[0], 1),
            "only ignored labels": ([hidden[0], weight, bias], torch.full_like(index[0], -100), 1),
            "no tokens": ([hidden[:, :0], weight, bias], index[:, :0], 1),
            "one vector": ([hidden[0, 0], weight.T.contiguous().T, bias], index[0, 0], 1),
        }
        for what, (head, labels, factor) in cases.items():
            with small_chunks(module):
                Expected(module, spec, head, labels, factor, **reduction).check(what, head)


def ranges(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """In fp16, a gradient that is made before the loss scale is known could overflow, or be rounded to 0."""
    (hidden, weight, bias), index = sample(device, pair)
    rare = bias - 12 * (torch.arange(11, device=device) % 4 == 1)
    cases = {
        "a large loss scale": ([hidden, weight, rare], 2**10),
        "a large hidden": ([hidden * 2**12, weight / 2**12, bias], 2**-3),
        "a large weight": ([hidden / 2**12, weight * 2**12, bias], 2**-3),
    }
    for what, (head, factor) in cases.items():
        Expected(module, spec, head, index, factor).check(what, head)


def shards(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Two ranks take turns in this process, until each has received what the other sends."""
    (hidden, weight, bias), index = sample(device, pair)
    expected = Expected(module, spec, [hidden, weight, bias], index, 1, **_reals(spec))
    summaries: dict[int, torch.Tensor] = {}
    gradients: dict[int, torch.Tensor] = {}

    def all_gather(gathered: list[torch.Tensor], ours: torch.Tensor, group: int) -> None:
        summaries[group] = ours
        for rank, tensor in enumerate(gathered):
            tensor.copy_(summaries.get(rank, ours))

    def all_reduce(ours: torch.Tensor, group: int) -> None:
        gradients[group] = ours.clone()
        ours.copy_(sum(gradients.values()))

    collectives: dict[str, Any] = {"all_gather": all_gather, "all_reduce": all_reduce, "get_world_size": lambda _: 2}
    with mock.patch.multiple(torch.distributed, **collectives), small_chunks(module):
        for turn, (rank, classes) in enumerate([*enumerate((slice(0, 5), slice(5, 11)))] * 2):
            head = [hidden, weight[classes], bias[classes]]
            place: dict[str, Any] = {"group": rank, "class_start": classes.start}
            if turn >= 2:
                expected.check(f"rank {rank} of a group", head, classes=classes, **place)
                continue
            leaf = hidden.detach().requires_grad_(spec.autograd)
            results = expected.function(leaf, head[1], index, linear_bias=head[2], **place)
            if spec.autograd:
                torch.autograd.grad(results, leaf, _arriving(results, 1))
    for start in (3, -1):
        raises(ValueError, "class_start", partial(expected.function, hidden, weight, index, class_start=start))


def errors(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    (hidden, weight, bias), index = sample(device, pair)
    function = getattr(module, f"linear_{spec.op}")
    call = partial(function, hidden, weight, index)
    raises(ValueError, "[classes, H]", partial(function, hidden, weight.T, index))
    raises(ValueError, "must be [2, 3]", partial(function, hidden, weight, index.T))
    raises(ValueError, "linear_bias must be [11]", partial(call, linear_bias=bias[:1]))
    raises(ValueError, "linear_bias is on meta", partial(call, linear_bias=bias.to("meta")))
    raises(ValueError, "where hidden is", partial(function, hidden, weight, index.to("meta")))
    raises(TypeError, "must be a tensor", partial(function, hidden, torch.nn.Identity(), index))
    raises(TypeError, "int64 or int32", partial(function, hidden, weight, index.float()))
    raises(TypeError, "no kernel", partial(function, hidden.int(), weight.int(), index))
    raises(TypeError, "autocast", partial(function, hidden, weight.int(), index))
    for name in _reals(spec):
        raises(ValueError, name, partial(call, **{name: -1.0}))
    if spec.op == "cross_entropy":
        raises(ValueError, "reduction", partial(call, reduction="max"))
        raises(ValueError, "weight must be [11]", partial(call, weight=bias[:1]))
    if spec.label_smoothing:
        raises(ValueError, "label_smoothing", partial(call, weight=bias, label_smoothing=0.1))
    weight.requires_grad_()
    if not spec.autograd:
        raises(RuntimeError, "autograd: true", call)
    for reduction in _reductions(spec)[1:] or [{}] if spec.autograd else ():
        total = _results(call(**reduction))[0].sum()
        raises(RuntimeError, "second derivative", partial(torch.autograd.grad, total, weight, create_graph=True))
