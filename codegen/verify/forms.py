"""How a module takes each form of its arguments and of its gradients. These run as those of usage.py do."""

import math
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.fx.experimental import symbolic_shapes

from codegen.execute.pytorch.calls import TORCH_TYPES
from codegen.ops import op_of
from codegen.ops.table import SCALE
from codegen.spec import Pair, SoftmaxSpec
from codegen.verify.usage import adjust_sample, ops_seen, raises, results_of, same, sample


def _with_gaps(tensor: torch.Tensor) -> torch.Tensor:
    """The same values, with another between each two."""
    return torch.stack([tensor, torch.ones_like(tensor)], -1)[..., 0]


def _with_gradient(spec: SoftmaxSpec, function: Any, x: torch.Tensor) -> list[torch.Tensor]:
    """Each result, and then dx if the spec has a backward."""
    leaf = x.clone().requires_grad_(spec.autograd)
    found = function(leaf)
    results = list(found) if isinstance(found, tuple) else [found]
    if spec.autograd:
        weights = [torch.linspace(1, 3, each.numel()).view(each.shape).to(each) for each in results]
        results += torch.autograd.grad(results, leaf, weights)
    return results


def _agree(what: str, spec: SoftmaxSpec, x: torch.Tensor, function: Any, other: Any) -> None:
    for got, want in zip(_with_gradient(spec, function, x), _with_gradient(spec, other, x), strict=True):
        same(what, got, want)


def _refuses_gradients(call: Any) -> None:
    """An exported or traced program calls the op itself, so the op must refuse a trainable mask or scale."""
    for op, arguments in ops_seen(call).items():
        for place, argument in enumerate(arguments):
            if place and torch.is_tensor(argument) and argument.is_floating_point():
                trainable = *arguments[:place], argument.detach().requires_grad_(), *arguments[place + 1 :]
                raises(RuntimeError, "gradient", partial(op, *trainable))


def scales(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    for scale in SCALE.bad_values:
        raises(ValueError, "scale must be", partial(function, x, scale=scale))
    raises(TypeError, "scale must be", partial(function, x, scale=torch.ones(())))
    _agree("the default scale", spec, x, function, partial(function, scale=1))

    def as_if_it_varied(t: torch.Tensor) -> Any:
        """Under torch.compile it then travels in a tensor."""
        with (
            mock.patch.object(torch.compiler, "is_dynamo_compiling", return_value=True),
            mock.patch.object(symbolic_shapes, "has_static_value", return_value=False),
        ):
            return function(t, scale=2.5)

    _agree("a scale that varies", spec, x, as_if_it_varied, partial(function, scale=2.5))
    _refuses_gradients(partial(as_if_it_varied, x))
    in_array = partial(function, scale=np.array(2.5))  # torch.compile makes this of a NumPy number
    _agree("a scale in an array", spec, x, in_array, partial(function, scale=2.5))


def options(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    for scalar in (each for each in op_of(spec).scalars if each.is_optional):
        for value in scalar.bad_values + (0,) * scalar.may_be_none:
            raises(ValueError, f"{scalar.name} must be", partial(function, x, **{scalar.name: value}))
        raises(TypeError, f"{scalar.name} must be", partial(function, x, **{scalar.name: torch.ones(())}))
        unused = {scalar.name: None if scalar.may_be_none else 0}
        _agree(f"the default {scalar.name}", spec, x, function, partial(function, **unused))


def masks(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Each form of a mask gives what its contiguous expansion does, which the cases check."""
    function, x = sample(module, device, spec, pair)
    raises(ValueError, "last", partial(function, x, 1))
    same("a vector", function(x[0, 0]), function(x[0, :1])[0])
    same("vmap over vectors", torch.vmap(function)(x[0]), function(x[0, :, None])[:, 0])
    if not spec.mask:
        return
    random, added_type = torch.Generator().manual_seed(0), TORCH_TYPES[getattr(pair, "mask", pair.input)]

    def mask_of(*sizes: int) -> torch.Tensor:
        values = torch.randn(sizes, generator=random).to(device)
        return values.to(added_type) if spec.has_added_mask else (values > 0.8) == (spec.mask == "drop")

    x = torch.randn(2, 3, 2, 2, 8, generator=random).to(x)
    forms = [mask_of(), mask_of(8), mask_of(2, 1), mask_of(8, 2).mT, mask_of(2, 9)[:, 1:], mask_of(2, 1, 2, 1, 8)]
    cases = [(x, mask) for mask in (*forms, mask_of(3, 1, 2, 8), mask_of(2, 1, 2, 2, 8))]
    # x is aligned, and in each of these masks one stride alone, or the start, is not.
    aligned, memory = torch.randn(2, 2, 2, 32, generator=random).to(x), mask_of(1024)
    for spoilt, by in product(range(4), (1, 2, 4, 8)):
        *strides, start = (usual + by * (place == spoilt) for place, usual in enumerate((512, 128, 48, 0)))
        cases.append((aligned, memory.as_strided(aligned.shape, (*strides, 1), start)))
    cases.append((aligned, mask_of(2, 37)[:, None, None, :32]))
    if spec.has_added_mask:
        cases.append((x, torch._neg_view(mask_of(8))))
    for t, mask in cases:
        whole = partial(function, mask=mask.expand(t.shape).clone(memory_format=torch.contiguous_format))
        _agree(
            f"a mask of {list(mask.shape)} with the strides {list(mask.stride())}",
            spec,
            t,
            partial(function, mask=mask),
            whole,
        )
    x, mask = x[0, 0], mask_of(2, 2, 8)
    same("a vector with a mask", function(x[0, 0], mask=mask[0, 0]), function(x[0, :1], mask=mask[0, :1])[0])
    same("vmap over masks", torch.vmap(lambda t, m: function(t, mask=m))(x, mask), function(x, mask=mask))
    nothing = torch.zeros_like(mask) if spec.mask != "keep" else torch.ones_like(mask)
    _agree("no mask", spec, x, function, partial(function, mask=nothing))
    raises(TypeError, "mask", partial(function, x, mask=mask.to(torch.int32)))
    raises(ValueError, "mask is on", partial(function, x, mask=mask.to("meta")))
    for sizes in ((3,), (1, 2, 2, 8)):
        raises(ValueError, "does not broadcast", partial(function, x, mask=mask_of(*sizes)))
    if spec.has_added_mask:
        _refuses_gradients(partial(function, x, mask=mask))
        raises(Exception, "gradient", partial(function, x, mask=mask.requires_grad_()))


def indices(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    index = torch.tensor([[4, -100, 0], [1, 3, 2]], device=device)
    forms = {"int32": index.int(), "transposed": index.mT.contiguous().mT, "one value": index[:1, :1].expand(2, 3)}
    forms["a negated view"] = torch._neg_view(-index)  # its memory does not hold its values, though x's does
    for name, form in forms.items():
        plain = partial(function, index=form.long().clone().contiguous(), ignore_index=-100)
        _agree(f"an index that is {name}", spec, x, partial(function, index=form), plain)
    results = partial(results_of(module, spec, pair), index=index)
    for got, want in zip(results(x[..., :0]), results(torch.full_like(x, -math.inf)), strict=True):
        same("a slice with no elements", got, want)
    raises(TypeError, "int64 or int32", partial(function, x, index=index.float()))
    raises(ValueError, "must be [2, 3]", partial(function, x, index=index[:1]))
    raises(ValueError, "is on meta", partial(function, x, index=index.to("meta")))
    raises(TypeError, "ignore_index", partial(function, x, ignore_index=0.5))
    raises(ValueError, "ignore_index", partial(function, x, ignore_index=2**63))


def gradients(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Each result's gradient in each layout, alone. The cases check contiguous gradients of all results together."""
    function, x = results_of(module, spec, pair), sample(module, device, spec, pair)[1].requires_grad_()
    results = function(x)
    for number, result in enumerate(results):
        values = torch.linspace(1, 9, result.numel()).view(result.shape).to(result)
        forms = {
            "that of a sum": values.flatten()[0].expand(result.shape),
            "transposed": values.mT.contiguous().mT,
            "spread out": _with_gaps(values),
        }
        for name, form in forms.items():
            whole = [form.contiguous() if each is result else torch.zeros_like(each) for each in results]
            (got,), (want,) = (
                torch.autograd.grad(*ask, retain_graph=True) for ask in ((result, x, form), (results, x, whole))
            )
            same(f"a gradient for result {number + 1} that is {name}", got, want)


def saved_tensors(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = results_of(module, spec, pair), sample(module, device, spec, pair)[1]
    want = _with_gradient(spec, function, x)[-1]

    def unpack(packed: list[torch.Tensor]) -> torch.Tensor:
        assert packed, "[saved-tensor] the backward reads ctx.saved_tensors twice, which torch.utils.checkpoint refuses"
        return _with_gaps(packed.pop())  # as offloading may do

    with torch.autograd.graph.saved_tensors_hooks(lambda saved: [saved.detach()], unpack):
        same("a saved tensor that comes back in another layout", _with_gradient(spec, function, x)[-1], want)
    if spec.is_fused:  # softmax saves its result, as PyTorch's does
        got = _with_gradient(spec, lambda t: tuple(result.add_(1) for result in function(t)), x)[-1]
        same("a result that was changed in place", got, want)


def adjusted_views(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    res, maxima = adjust_sample(device, spec, pair)
    view = _with_gaps(res)
    assert module.adjust_softmax_res(view, _with_gaps(maxima)) == module.adjust_softmax_res(res, maxima)
    same("a view", view, res)


class _GivesNoGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, result: torch.Tensor) -> torch.Tensor:
        return result.clone()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> None:
        return None


def missing_gradients(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """A later step may return None as the gradient of a result, which stands for 0."""
    function, x = sample(module, device, spec, pair)
    _, dx = _with_gradient(spec, lambda t: _GivesNoGradient.apply(function(t)), x)
    same("a result with no gradient", dx, torch.zeros_like(x))


def kept_dims(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    _, x = sample(module, device, spec, pair)
    several = [(x, (2, 0), True), (x, (1, 2), False)]
    for t, dim, keepdim in [(x, 1, True), (x, 0, False), (x[0, 0, 0], 0, True), (x[:, :0], 1, False), *several]:
        same("keepdim", module.logsumexp(t, dim, keepdim), torch.logsumexp(t.float(), dim, keepdim))
    raises(ValueError, "each of them once", partial(module.logsumexp, x, (1, -2)))


def reductions(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """The logits are also used beside the loss, so the backward must leave them as they are."""
    _, x = sample(module, device, spec, pair)

    def total(function: Any, target: torch.Tensor, keywords: dict[str, Any], t: torch.Tensor) -> Any:
        squares = t.float().square().sum()
        return function(t if function is module.cross_entropy else t.float(), target, **keywords), squares

    some = torch.tensor([[0, -100, 2, 1, 1], [-100, 2, 0, 0, 1]], device=device)
    for (target, ignored), reduction in product(
        [(some, {}), (torch.full_like(some, -100), {}), (some.clamp(min=0), {"ignore_index": 1})],
        [{}, {"reduction": "sum"}],
    ):
        keywords = ignored | reduction
        ours, theirs = (partial(total, each.cross_entropy, target, keywords) for each in (module, torch.nn.functional))
        _agree(f"the {reduction.get('reduction', 'mean')} of the losses", spec, x, ours, theirs)
    for name in ("mean", "sum"):
        loss = partial(module.cross_entropy, reduction=name)
        same(f"the {name} of no losses", loss(x[:0], some[:0]), torch.tensor(math.nan if name == "mean" else 0.0))
        for function in (loss, torch.func.grad(loss)) if spec.autograd else (loss,):
            in_turn = torch.stack([function(*each) for each in zip(x.mT, some, strict=True)])
            same(f"the {name} of each sample under vmap", torch.vmap(function)(x.mT, some), in_turn)
    raises(ValueError, "reduction", partial(module.cross_entropy, x, some, reduction="max"))
    raises(ValueError, "classes", partial(module.cross_entropy, x[0, 0, 0], some[0, 0]))


def _exact(what: str, got: torch.Tensor, want: torch.Tensor) -> None:
    """To the bound of a fused op's results, or to one step of a 16-bit gradient."""
    bound, got = max(2e-5, 1.01 * torch.finfo(got.dtype).eps), got.cpu().double()
    close = got.shape == want.shape and torch.allclose(got, want.double(), rtol=bound, atol=2e-5, equal_nan=True)
    assert close, f"[wrong-value] {what} gives another result than float64"


def long_sums(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """These losses take a loop, or two launches, to add up. The last of them are as large as the others together."""
    for slices in (17001,) if device == "npu" else (4101, 66001):
        x = torch.randn(slices, 8, generator=torch.Generator().manual_seed(0)).to(TORCH_TYPES[pair.input])
        x[-2:, 0], target = -slices // 2, torch.arange(slices, dtype=torch.int32).flip(0) // 2 % 3
        want = torch.nn.functional.cross_entropy(x.double(), target.long(), ignore_index=1)
        _exact("the mean of many losses", module.cross_entropy(x.to(device), target.to(device), ignore_index=1), want)


def weights(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    x, weight = sample(module, device, spec, pair)[1], torch.tensor([0.5, 0, 3], device=device)
    target = torch.tensor([[0, -100, 2, 1, 1], [-100, 2, 0, 0, 1]], device=device)
    for reduction in ("mean", "sum", "none"):
        ours = partial(module.cross_entropy, target=target, weight=weight, reduction=reduction)
        keywords = {"target": target.cpu(), "weight": weight.cpu().double(), "reduction": reduction}
        wanted = _with_gradient(spec, partial(torch.nn.functional.cross_entropy, **keywords), x.cpu().double())
        for got, want in zip(_with_gradient(spec, ours, x), wanted, strict=True):
            _exact(f'a weight with reduction="{reduction}"', got, want)
    spoilt = _with_gradient(spec, lambda t: module.cross_entropy(t, target.abs() + 3, weight, reduction="sum"), x)
    assert all(each.isnan().all() for each in spoilt), "[wrong-value] bad targets with a weight do not give NaN"
    raises(TypeError, "weight", partial(module.cross_entropy, x, target, weight.long()))
    raises(ValueError, "weight must be [3]", partial(module.cross_entropy, x, target, weight[:2]))
    raises(ValueError, "weight is on", partial(module.cross_entropy, x, target, weight.to("meta")))
    raises(RuntimeError, "gradient", partial(module.cross_entropy, x, target, weight.requires_grad_()))


def several_indices(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Along a middle dim. Classes repeat, one of them is nearly certain, and entries and a whole slice are ignored."""
    x = sample(module, device, spec, pair)[1].mT.clone()
    x[0, 4, 0] = 9
    index = torch.tensor(
        [[[4, 4, 0, 4], [1, -100, 3, 1], [-100] * 4], [[0, 1, 2, 3], [2, 2, 2, 2], [-100, 0, 4, 0]]]
    ).mT
    counts, options = index != -100, {name: 2.0 for name in ("scale", "softcap") if op_of(spec).takes(name)}

    def theirs(t: torch.Tensor) -> tuple[torch.Tensor, ...]:
        z = options.get("scale", 1) * (2 * (t / 2).tanh() if "softcap" in options else t)
        log_p = z.log_softmax(1)
        of_slices = [z.logsumexp(1), -(log_p.exp() * log_p).sum(1)][: 1 + spec.entropy]
        return log_p.gather(1, index * counts) * counts, *(each * counts.any(1) for each in of_slices)

    ours = partial(module.log_prob, index=index.to(device), dim=1, **options)
    for got, want in zip(_with_gradient(spec, ours, x), _with_gradient(spec, theirs, x.cpu().double()), strict=True):
        _exact("an index of x's rank", got, want)
    spoilt = _with_gradient(spec, lambda t: ours(t, index=index.to(device).abs() + 5).log_prob, x)
    assert all(each.isnan().all() for each in spoilt), "[wrong-value] several bad indices do not give NaN"
    ignored = _with_gradient(spec, lambda t: ours(t, index=index[:, :0].to(device)).logsumexp, x)
    assert not any(each.any() for each in ignored), "[wrong-value] a slice with no indices is not ignored"
    raises(ValueError, "index must", partial(ours, x[:1]))


def batches(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """The classes are on dim 1, so only vmap gives long unaligned rows a second dim before them."""
    random = torch.Generator().manual_seed(0)
    x = torch.randn(2, 10, 4099, generator=random).to(device, TORCH_TYPES[pair.input])
    target = torch.tensor([[0, 4098], [2000, 1]], device=device)
    ours = torch.vmap(partial(module.cross_entropy, reduction="none"))

    def theirs(t: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(t[:, :2].float().transpose(1, 2), target, reduction="none")

    _agree("the losses under vmap", spec, x, lambda t: ours(t[:, :2], target), theirs)


def shards(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    rows = [[0, 1, 2, 3, 4], [0, 1, 2, -math.inf, -math.inf], [5, 1, 2, 3, 4], [math.nan] * 5, [1e4, 0, 0, 1e4, 0]]
    x = torch.tensor([*rows, rows[0], rows[0]], device=device, dtype=TORCH_TYPES[pair.input])
    index = torch.tensor([4, 1, 3, -100, 0, 5, -2], device=device)  # no rank has the last two
    options = ({"scale": 0.5} if spec.scale else {}) | ({"softcap": 3} if spec.softcap else {})
    log_prob = partial(module.log_prob, index=index, **options)
    several = torch.stack([index, index.where(index < 0, 2)], 1)
    _in_two_shards(spec, log_prob, x)
    _in_two_shards(spec, partial(log_prob, index=several), x)
    _in_two_shards(spec, lambda t, **shard: log_prob(t, **shard).logsumexp, x)
    raises(ValueError, "group", partial(log_prob, x, class_start=3))
    raises(ValueError, "class_start", partial(log_prob, x, class_start=-1))


def _in_two_shards(spec: SoftmaxSpec, log_prob: Any, x: torch.Tensor) -> None:
    """Two ranks take turns in this process: first to learn what each sends, and then to receive it."""
    sent: dict[int, torch.Tensor] = {}

    def all_gather(gathered: list[torch.Tensor], ours: torch.Tensor, group: int) -> None:
        sent[group] = ours
        for rank, tensor in enumerate(gathered):
            tensor.copy_(sent.get(rank, ours))

    want = _with_gradient(spec, log_prob, x)
    with mock.patch.multiple(torch.distributed, all_gather=all_gather, get_world_size=lambda _: 2):
        for rank, classes in [*enumerate((slice(0, 3), slice(3, 5)))] * 2:
            knows_both = len(sent) == 2
            function = partial(log_prob, group=rank, class_start=classes.start)
            for got, whole in zip(_with_gradient(spec, function, x[:, classes]), want, strict=True):
                if knows_both:
                    same(f"rank {rank} of a group", got, whole[:, classes] if whole.shape == x.shape else whole)
