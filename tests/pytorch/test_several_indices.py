"""log_prob with an index of x's rank, against PyTorch in float64 on the CPU."""

import math
from functools import partial

import pytest
import torch
from torch.func import grad, vmap
from torch.testing import assert_close

NAN, INF = math.nan, math.inf


def exact(x, index, dim=-1, scale=1.0, softcap=None):
    z, counts = scale * (softcap * (x / softcap).tanh() if softcap else x), index != -100
    log_p = z.log_softmax(dim)
    entropy = -(log_p.exp() * log_p).sum(dim)
    return log_p.gather(dim, index * counts) * counts, z.logsumexp(dim) * counts.any(dim), entropy * counts.any(dim)


def close(got, want):
    want = torch.as_tensor(want).cpu().double()
    assert_close(got.cpu().double(), want, rtol=2e-5, atol=2e-5, equal_nan=True)


def check(log_prob, x, index, device, **options):
    leaf, wide = x.to(device, copy=True).requires_grad_(), x.double().requires_grad_()
    got, want = log_prob(leaf, index.to(device), **options), exact(wide, index.long(), **options)
    gradients = [torch.randn(result.shape) for result in want]
    for ours, theirs in zip(got, want, strict=True):
        assert ours.dtype == torch.float32 and ours.is_contiguous()
        close(ours, theirs)
    (dx,) = torch.autograd.grad(got, leaf, [gradient.to(device) for gradient in gradients])
    (wanted,) = torch.autograd.grad(want, wide, [gradient.double() for gradient in gradients])
    assert_close(dx.cpu().double(), wanted, rtol=max(1.01 * torch.finfo(x.dtype).eps, 1e-4), atol=5e-6)


def random_index(x, dim, entries):
    """Some entries are ignored, and so are all those of the last slice."""
    index = torch.randint(x.shape[dim], (*x.select(dim, 0).shape, entries))
    index[torch.rand(index.shape) < 0.2] = -100
    index.view(-1, entries)[1:][-1:] = -100
    return index.movedim(-1, dim)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("shape", "dim", "entries"), [((7,), 0, 3), ((2, 3, 33), -1, 1), ((2, 4, 3), 1, 11), ((300, 2), 0, 5)], ids=str
)
def test_results_and_gradient(load, device, shape, dim, entries, dtype):
    x = (3 * torch.randn(shape)).to(dtype)
    index = random_index(x, dim, entries).to(torch.int32 if dtype == torch.bfloat16 else torch.int64)
    check(load("log_prob").log_prob, x, index, device, dim=dim, scale=0.7)


def test_repeats_of_a_likely_class_are_added_before_rounding(load, device):
    """The true gradient there is 300 * (1 - p), which is far less than one step of bf16 at 300."""
    x = torch.tensor([[9.0, 0, 0]], dtype=torch.bfloat16, device=device, requires_grad=True)
    load("log_prob").log_prob(x, torch.zeros(1, 300, dtype=torch.long, device=device)).log_prob.sum().backward()
    other = 300 / (math.exp(9) + 2)
    assert_close(x.grad.cpu().float(), torch.tensor([[2 * other, -other, -other]]), rtol=2**-7, atol=0)


def test_bad_indices_and_values(load, device):
    rows = [[0, 0, 0], [0, 0, 0], [0, -INF, 0], [0, INF, 0], [NAN, 0, 0], [NAN, 0, 0], [1e8, 1e8, 1e8]]
    index = torch.tensor([[3, 1], [-1, 1], [1, 0], [0, 2], [-100, -100], [0, 1], [2, 2]], device=device)
    arriving = torch.tensor([[1, 1], [0, 3], [0, 2], [1, -1], [NAN, 1], [0, 0], [1, 2]], device=device)
    x = torch.tensor(rows, device=device, requires_grad=True)
    got, third, half = load("log_prob").log_prob(x, index).log_prob, -math.log(3), -math.log(2)
    close(got, [[NAN, third], [NAN, third], [-INF, half], [NAN, NAN], [0, 0], [NAN, NAN], [third, third]])
    wanted = [[NAN] * 3, [-1, 2, -1], [1, 0, -1], [NAN] * 3, [0] * 3, [0] * 3, [-1, -1, 2]]
    close(torch.autograd.grad(got, x, arriving)[0], wanted)


@pytest.mark.parametrize(("slices", "classes", "entries"), [(0, 3, 2), (2, 0, 2), (2, 3, 0)])
def test_empty_tensors(load, device, slices, classes, entries):
    x = torch.ones(slices, classes, device=device, requires_grad=True)
    results = load("log_prob").log_prob(x, torch.zeros(slices, entries, dtype=torch.long, device=device))
    close(results.log_prob, torch.full((slices, entries), NAN))
    close(results.logsumexp, torch.full((slices,), -INF if entries else 0.0))
    close(torch.autograd.grad(results.logsumexp.sum(), x)[0], torch.zeros(slices, classes))


@pytest.mark.triton
def test_the_kernels_read_x_once_each_way(load, reads):
    x = torch.randn(2, 300, requires_grad=True)
    results = load("log_prob").log_prob(x, torch.randint(300, (2, 4)))
    assert (reads(x) == 1).all()
    results.log_prob.sum().backward()
    assert (reads(x) == 1).all()


def test_vmap_compile_and_export(load, device):
    log_prob = load("log_prob", "log_prob_by_name").log_prob
    x, index = torch.randn(2, 3, 5), torch.randint(5, (2, 3, 4))

    class Loss(torch.nn.Module):
        def forward(self, x, index, function=log_prob):
            results = function(x, index, scale=0.5)
            return results[0].square().sum() + results[2].sum()

    want = grad(partial(Loss(), function=exact))(x.double(), index)
    x, index = x.to(device), index.to(device)
    close(vmap(grad(Loss()))(x, index), want)
    compiled = torch.compile(Loss(), fullgraph=True, dynamic=True, backend="aot_eager")
    for program in (compiled, torch.export.export(Loss(), (x, index)).module()):
        close(torch.autograd.grad(program(leaf := x.clone().requires_grad_(), index), leaf)[0], want)


@pytest.mark.other_specs
def test_with_a_softcap(build, device):
    log_prob = build(
        op="log_prob", dtypes="[fp32, bf16]", entropy=True, scale=True, softcap=True, autograd=True
    ).log_prob
    x = 9 * torch.randn(3, 6, 2)
    for t, softcap in [(x, 5.0), (x.bfloat16(), 30.0), (x, None)]:
        check(log_prob, t, random_index(x, 1, 7), device, dim=1, scale=1.5, softcap=softcap)
    hidden = log_prob(torch.tensor([0, -INF], device=device), torch.tensor([1, 0], device=device), softcap=2.0)
    close(hidden.log_prob, [-INF, 0])
