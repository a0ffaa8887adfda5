"""With `batch_invariant`, a slice has the same bits wherever it stands."""

import pytest
import torch

pytestmark = pytest.mark.other_specs


def log_softmax(build):
    """This and `log_prob` return two functions from x to a list of results: the module's, and PyTorch's."""
    module = build(op="log_softmax", dtypes="[fp32, bf16]", batch_invariant=True, autograd=True)
    return lambda x: [module.log_softmax(x, 1)], lambda x: [x.log_softmax(1)]


def log_prob(build):
    module = build(op="log_prob", dtypes="[fp32, bf16]", entropy=True, scale=True, batch_invariant=True, autograd=True)

    def exact(x):
        log_p = (0.7 * x).log_softmax(1)
        return [log_p[:, 1], (0.7 * x).logsumexp(1), -(log_p.exp() * log_p).sum(1)]

    return lambda x: list(module.log_prob(x, torch.ones_like(x[:, 0], dtype=torch.long), 1, scale=0.7)), exact


def several_indices(build):
    module = build(op="log_prob", dtypes="[fp32, bf16]", entropy=True, scale=True, batch_invariant=True, autograd=True)
    classes = torch.tensor([1, 0, 1, 1, 5])

    def ours(x):
        index = classes.to(x.device).expand(*x[:, 0].shape, -1).movedim(-1, 1)
        return [module.log_prob(x, index, 1).log_prob]

    return ours, lambda x: [x.log_softmax(1)[:, classes]]


def with_gradient(function, x):
    results = function(x := x.detach().requires_grad_())
    return [*results, *torch.autograd.grad(results, x, [result.detach() for result in results])]


def placements(x, others):
    """Batches that hold x, each with its place there."""
    batch = torch.cat([torch.randn(others, *x.shape[1:]).to(x), x])
    yield batch, others
    yield torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape), 0  # not aligned
    yield batch[-3:].transpose(1, -1).contiguous().transpose(1, -1) if x.dim() > 2 else batch[-3:].T.contiguous().T, 2


def check(op, x, others):
    ours, exact = op
    alone = with_gradient(ours, x)
    for got, want in zip(alone[:-1], exact(x.cpu().double()), strict=True):
        torch.testing.assert_close(got.cpu(), want.to(got.dtype))
    for batch, place in placements(x, others):
        for got, want in zip(with_gradient(ours, batch), alone, strict=True):
            assert torch.equal(got[place], want[0])


@pytest.mark.parametrize("op", [log_softmax, log_prob])
@pytest.mark.parametrize("sizes", [(100,), (17001,), (70, 5), pytest.param((2100, 8), marks=pytest.mark.full)], ids=str)
def test_the_bits_do_not_depend_on_the_batch_the_address_or_the_strides(build, device, op, sizes):
    check(op(build), 3 * torch.randn(1, *sizes).to(device), others=2)


def test_several_indices(build, device):
    check(several_indices(build), 3 * torch.randn(1, 70, 5).to(device), others=2)


def test_causal_gives_zeros_of_one_sign(build, device):
    softmax = build(dtypes="fp32", causal=True, batch_invariant=True, autograd=True).softmax
    x, dy = torch.randn(2, 2, 700 if device == "npu" else 20, 700).to(device)
    gradients = [torch.autograd.grad(softmax(t, -1), t, dy[: len(t)])[0] for t in (x.requires_grad_(), x[:1])]
    assert torch.equal(*(each[0].view(torch.int32) for each in gradients))


@pytest.mark.triton
@pytest.mark.parametrize("op", [log_softmax, log_prob])
@pytest.mark.parametrize("classes", [8193, 32768, 50257])
def test_a_large_batch_cuts_r_as_one_row_does(build, device, op, classes, launches):
    cuts, launches.stubbed = [], True
    for rows in (1, 2048):
        launches.clear()
        op(build)[0](torch.empty(rows, classes, device=device))
        cuts.append([[launch.name, *map(launch.options.get, ("BLOCK_R", "parts", "PEEL"))] for launch in launches])
    assert cuts[0] == cuts[1]


@pytest.mark.gpu
@pytest.mark.parametrize("op", [log_softmax, log_prob])
@pytest.mark.parametrize(("sizes", "dtype"), [((4096,), "float32"), ((50257,), "bfloat16"), ((3000, 64), "float32")])
def test_large_batches(build, op, sizes, dtype):
    check(op(build), 3 * torch.randn(1, *sizes, device="cuda").to(getattr(torch, dtype)), others=600)
