"""linear_log_prob and linear_cross_entropy. `verify` checks their values against the plain functions."""

from functools import cache, partial
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

codegen = pytest.importorskip("codegen")
pytestmark = pytest.mark.other_specs
EXAMPLES = Path(__file__).parents[2] / "examples"
KINDS = ["log_prob", "mean", "none"]  # the three backwards


def spec_of(kind):
    return codegen.load_spec(EXAMPLES / f"linear_{'log_prob' if kind == 'log_prob' else 'cross_entropy'}.yaml")


@cache
def module_of(kind, target):
    return codegen.torch_module(spec_of(kind), target)


@pytest.fixture
def ours(kind, target, device, monkeypatch):
    """A loss of all results, in chunks of 4."""
    module = module_of(kind, target)
    for name in {"CHUNK_TOKENS", "CHUNK_CLASSES"} & set(vars(module)):
        monkeypatch.setattr(module, name, 4)

    def loss(hidden, weight, bias, index, **options):
        if kind == "log_prob":
            found = module.linear_log_prob(hidden, weight, index, linear_bias=bias, **options)
            return (found.log_prob.sin() + found.logsumexp * found.entropy).sum()
        found = module.linear_cross_entropy(hidden, weight, index, linear_bias=bias, reduction=kind, **options)
        return found.square().sum()

    return loss


def eager(kind, hidden, weight, bias, index, scale=1.0, softcap=None, **options):
    x = functional.linear(hidden, weight, bias).float()
    z = scale * (softcap * (x / softcap).tanh() if softcap else x)
    if kind != "log_prob":
        return functional.cross_entropy(z, index, reduction=kind, **options).square().sum()
    spread = z.logsumexp(-1) * -(z.softmax(-1) * z.log_softmax(-1)).sum(-1)
    return ((-functional.cross_entropy(z, index, reduction="none")).sin() + spread * (index >= 0)).sum()


def inputs(device, tokens=6):
    index = torch.randint(11, (tokens,))
    index[1] = -100
    return [each.to(device) for each in (torch.randn(tokens, 8), torch.randn(11, 8) / 3, torch.randn(11), index)]


def step(loss, *given, **options):
    leaves = [each.detach().requires_grad_() for each in given[:3]]
    (total := loss(*leaves, given[3], **options)).backward()
    return [total, *(leaf.grad for leaf in leaves)]


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("dtype", ["fp16", pytest.param("bf16", marks=pytest.mark.full)])
def test_the_checks_of_verify(kind, dtype, target, device):
    from codegen.verify import linear

    spec = spec_of(kind)
    (pair,) = [pair for pair in spec.dtypes if pair.suffix == dtype]
    for check in [linear.options, linear.edges, linear.errors, linear.ranges] + [linear.shards] * (kind == "log_prob"):
        check(module_of(kind, target), device, spec, pair)


@pytest.mark.triton
@pytest.mark.parametrize("op", ["log_prob", "cross_entropy"])
def test_a_spec_with_no_backward_and_no_options(op, build, device):
    module, (hidden, weight, bias, index) = build(op=op, dtypes="fp32", linear=True), inputs(device)
    function, logits = getattr(module, f"linear_{op}"), functional.linear(hidden, weight, bias)
    assert_close(function(hidden, weight, index, linear_bias=bias), getattr(module, op)(logits, index))
    with pytest.raises(RuntimeError, match="linear_weight needs a gradient: add `autograd: true`"):
        function(hidden, torch.nn.Parameter(weight), index)


@pytest.mark.parametrize("kind", KINDS)
def test_any_loss_has_pytorchs_gradients_also_when_checkpointed(kind, ours, device):
    given, options = (
        inputs(device),
        {"softcap": 2.0} | ({"scale": 1.5} if kind == "log_prob" else {"label_smoothing": 0.1}),
    )
    want, ours = step(partial(eager, kind), *given, **options), partial(ours, **options)
    for loss in (ours, *(partial(checkpoint, ours, use_reentrant=each) for each in (False, True))):
        assert_close(step(loss, *given), want)


@pytest.mark.parametrize("kind", KINDS)
def test_autocast_converts_the_inputs_and_leaves_the_backward_alone(kind, ours, device):
    given = inputs(device)
    in_bf16 = step(ours, *(each.bfloat16() for each in given[:3]), given[3])
    autocast = partial(torch.autocast, device, torch.bfloat16)
    assert_close(step(autocast()(ours), *given), [each.float() for each in in_bf16], rtol=0, atol=0)

    total = ours(given[0], given[1], bias := given[2].clone().requires_grad_(), given[3])
    with autocast():
        total.backward()
    assert_close(bias.grad, step(ours, *given)[3])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.full)])
def test_one_compiled_graph_serves_any_number_of_chunks(kind, backend, ours, device):
    torch.compiler.reset()
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend=backend)
    for number, (tokens, scale) in enumerate([(6, 0.7), (13, 1.5)]):
        given, options = (
            inputs(device, tokens),
            {"softcap": 2.0} | ({"scale": scale} if kind == "log_prob" else {"label_smoothing": 0.1}),
        )
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            assert_close(step(compiled, *given, **options), step(partial(eager, kind), *given, **options))


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_tokens_that_the_data_chooses_can_be_compiled_and_exported(kind, ours, device):
    class Kept(torch.nn.Module):
        def forward(self, hidden, weight, bias, index):
            return ours(hidden[index >= 0], weight, bias, index[index >= 0])

    torch.compiler.reset()
    given = inputs(device)
    want = step(partial(eager, kind), *given)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_close(step(torch.compile(Kept(), fullgraph=True, backend="aot_eager"), *given), want)
    assert_close(torch.export.export(Kept(), tuple(given)).module()(*given), want[0])


@pytest.mark.full
@pytest.mark.parametrize("kind", ["log_prob"])
def test_several_indices_can_be_compiled(kind, ours, target, device):
    module = module_of(kind, target)

    def loss(hidden, weight, bias, index):
        found = module.linear_log_prob(hidden, weight, index, linear_bias=bias)
        return found.log_prob.sin().sum() + found.logsumexp.sum()

    def whole(hidden, weight, bias, index):
        z = functional.linear(hidden, weight, bias)
        return z.log_softmax(-1).gather(-1, index).sin().sum() + z.logsumexp(-1).sum()

    given = *inputs(device)[:3], torch.randint(11, (6, 5)).to(device)
    assert_close(step(torch.compile(loss, fullgraph=True, backend="aot_eager"), *given), step(whole, *given))


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_derivative_that_it_lacks_is_an_error(kind, ours, device):
    hidden, *others = inputs(device)
    with pytest.raises(RuntimeError):
        torch.func.grad(ours)(hidden, *others)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError):
        ours(torch.autograd.forward_ad.make_dual(hidden, hidden), *others)


@pytest.mark.full
def test_a_token_keeps_its_bits_in_any_batch_if_its_logits_do(build, device, monkeypatch):
    module = build(op="log_prob", dtypes="fp32", linear=True, entropy=True, batch_invariant=True)
    monkeypatch.setattr(module, "CHUNK_CLASSES", 7)
    hidden, weight = (torch.randint(-9, 10, (rows, 8)).to(device) / 8 for rows in (37, 100))
    index = torch.randint(100, (37,)).to(device)
    whole = module.linear_log_prob(hidden, weight, index)
    for tokens in (slice(1), slice(30, 37)):
        alone = module.linear_log_prob(hidden[tokens], weight, index[tokens])
        assert_close(list(alone), [result[tokens] for result in whole], rtol=0, atol=0)


def error(got, want):
    return ((got.cpu().double() - want).norm() / want.norm()).item()


@pytest.mark.parametrize("kind", ["mean"])
@pytest.mark.parametrize("chunks", [32, pytest.param(256, marks=pytest.mark.full)])
def test_the_error_of_the_weights_gradient_does_not_grow_with_the_chunks(kind, chunks, target, device, monkeypatch):
    """The logits are exact, so that their rounding does not hide that of the gradient."""
    module = module_of(kind, target)
    monkeypatch.setattr(module, "CHUNK_TOKENS", 2)
    hidden, weight = torch.randint(-2, 3, (2 * chunks, 16)) / 2, torch.randint(-2, 3, (64, 16)) / 4
    index = torch.randint(64, (2 * chunks,))

    def gradient(function, dtype, device):
        leaf = weight.to(device, dtype).requires_grad_()
        return torch.autograd.grad(function(hidden.to(device, dtype), leaf, index.to(device)), leaf)[0]

    def whole(function):
        return lambda hidden, weight, index: function(functional.linear(hidden, weight), index)

    want = gradient(whole(functional.cross_entropy), torch.float64, "cpu")
    chunked, unchunked = (
        error(gradient(each, torch.bfloat16, device), want)
        for each in (module.linear_cross_entropy, whole(module.cross_entropy))
    )
    assert chunked < 1.3 * unchunked


@pytest.mark.parametrize("kind", ["mean"])
def test_a_loss_scale_saves_small_gradients_in_fp16_and_an_overflow_shows(kind, target, device):
    """With no scale, the gradient of a rare class's logit would be below the least number of fp16."""
    function = module_of(kind, target).linear_cross_entropy
    hidden, index = torch.ones(64, 2, dtype=torch.float16, device=device), torch.zeros(64, device=device).long()
    weight = torch.tensor([[0, 0], [0, 0], [-7, -7]], dtype=torch.float16, device=device, requires_grad=True)
    loss = function(hidden, weight, index)
    scaled, overflown = (torch.autograd.grad(loss * each, weight, retain_graph=True)[0] for each in (2**16, 2**18))
    want = (torch.tensor([0.0, 0, -14]).softmax(0) - torch.tensor([1, 0, 0])) * 2**16
    assert_close(scaled[:, 0].cpu().float(), want, rtol=2e-3, atol=0)
    assert overflown.isinf().any()


@pytest.mark.triton
@pytest.mark.parametrize("dtype", [torch.bfloat16, pytest.param(torch.float16, marks=pytest.mark.full)])
@pytest.mark.parametrize(("kind", "most_gib", "matmuls"), [("log_prob", 2.5, 4), ("mean", 4, 3), ("none", 4, 4)])
def test_counted_memory_and_matmuls(kind, most_gib, matmuls, dtype, target):
    from benchmarks.memory import Counts, head_cost

    module = module_of(kind, target)
    function = module.linear_log_prob if kind == "log_prob" else partial(module.linear_cross_entropy, reduction=kind)
    peak, products = head_cost(function, 16384, 4096, dtype)
    assert peak <= most_gib and products == matmuls
    peak, products = head_cost(function, 16384, 4096, dtype, frozen=True)
    assert peak < 1.6 and products == matmuls - 1

    hidden, weight, _, index = inputs("meta")
    with torch.no_grad(), Counts() as counts:
        function(hidden.requires_grad_(), weight.requires_grad_(), index)
    assert counts.products == hidden.numel() * len(weight)
