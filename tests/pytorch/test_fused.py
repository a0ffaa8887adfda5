"""logsumexp, log_prob and cross_entropy, against PyTorch in float64 on the CPU."""

import math

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.func import grad, vmap
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

INF = math.inf


def exact_log_prob(x, index, dim=-1, scale=1.0, ignore_index=-100):
    z, index = x.cpu().double() * scale, index.cpu().long()
    counts = index != ignore_index
    log_p = z.log_softmax(dim)
    picked = log_p.gather(dim, (index * counts).unsqueeze(dim)).squeeze(dim)
    entropy = -(log_p.exp() * log_p.nan_to_num(neginf=0)).sum(dim)
    return [result * counts for result in (picked, z.logsumexp(dim), entropy)]


def close(got, want, bound=2e-5):
    assert got.dtype == torch.float32
    assert_close(got.cpu().double(), torch.as_tensor(want).cpu().double(), rtol=bound, atol=bound, equal_nan=True)


def gradient_close(got, want):
    rounding = 1.01 * torch.finfo(got.dtype).eps
    assert_close(got.cpu().double(), want.cpu(), rtol=max(rounding, 1e-4), atol=2e-6 * want.abs().max().item())


def random_index(x, dim, ignore_index=-100):
    """A class for each slice. Every third slice is ignored."""
    index = torch.randint(x.shape[dim], x.select(dim, 0).shape)
    index.view(-1)[2::3] = ignore_index
    return index.to(x.device)


def check_log_prob(log_prob, x, dim, scale=0.7):
    index, wide = random_index(x, dim), x.cpu().double().requires_grad_()
    got, want = log_prob(x.requires_grad_(), index, dim, scale=scale), exact_log_prob(wide, index, dim, scale)
    for ours, theirs in zip(got, want, strict=True):
        close(ours, theirs)
    weights = torch.randn(3, *index.shape)
    (dx,) = torch.autograd.grad(got, x, list(weights.to(x.device)))
    assert dx.dtype == x.dtype
    gradient_close(dx, torch.autograd.grad(want, wide, list(weights.double()))[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("shape", "dim"), [((7,), 0), ((2, 5, 33), -1), ((2, 9, 3, 7), 1), ((3, 9001), 1), ((600, 24), 0)], ids=str
)
def test_log_prob_and_its_gradient(load, device, shape, dim, dtype):
    check_log_prob(load("log_prob").log_prob, (3 * torch.randn(shape)).to(device, dtype), dim)


VIEWS = {
    "shifted logits": (lambda x: x[:, :-1], -1),
    "transposed": (lambda x: x[0].T, -1),
    "channels last": (lambda x: x.permute(0, 2, 1), 1),
    "offset by one": (lambda x: x.flatten()[1:241].view(3, 5, 16), -1),
    "every other": (lambda x: x[::2, 1:, ::2], 1),
    "expanded": (lambda x: x[:, :1].expand(6, 5, 21), -1),
}


@pytest.mark.parametrize("name", VIEWS)
def test_views(load, device, name):
    view, dim = VIEWS[name]
    check_log_prob(load("log_prob").log_prob, view(torch.randn(6, 7, 21, device=device)), dim)


@pytest.mark.triton
@pytest.mark.parametrize("shape", [(2, 4, 21), (2, 3, 5003)], ids=str)
def test_only_dx_has_the_size_of_x(load, device, shape, launches):
    x = torch.randn(shape, device=device)[:, :-1]
    check_log_prob(load("log_prob").log_prob, x, -1)
    large = [tensor for launch in launches for tensor in launch.tensors if tensor.numel() > x.numel() // 2]
    assert len({tensor.data_ptr() for tensor in large} - {x.data_ptr()}) == 1


@pytest.mark.triton
def test_a_long_row_uses_many_programs_and_short_rows_share_one(load, device, launches):
    log_prob, launches.stubbed = load("log_prob").log_prob, True
    log_prob(torch.empty(1, 151936, device=device), torch.zeros(1, dtype=torch.long, device=device))
    assert launches[0].grid[0] > 32
    log_prob(torch.empty(2**20, 2, device=device), torch.zeros(2**20, dtype=torch.long, device=device))
    assert launches[-1].grid[0] < 2**20 / 100 and launches[-1].options["BLOCK_R"] == 2


@pytest.mark.triton
@pytest.mark.parametrize("classes", [4096, 9001])
def test_x_is_read_once_each_way_and_ignored_rows_not_at_all(load, classes, reads):
    x, index = torch.randn(3, classes, requires_grad=True), torch.tensor([5, -100, -100])
    loss = load("cross_entropy").cross_entropy(x, index)
    assert reads(x).sum(1).tolist() in (
        [classes, 0, 0],
        [classes + 1, 0, 0],
    )  # the element at the index may be read apart
    loss.backward()
    assert reads(x).sum(1).tolist() == [classes, 0, 0]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(("shape", "dtype"), [((9,), "float32"), ((6, 37), "float16"), ((2, 5, 3, 4), "bfloat16")])
def test_cross_entropy_is_pytorchs(load, device, shape, dtype, reduction):
    x = torch.randn(shape).to(device, getattr(torch, dtype)).requires_grad_()
    wide = x.detach().cpu().double().requires_grad_()
    target = random_index(x, 1, ignore_index=2) if x.dim() > 1 else torch.tensor(4, device=device)
    got = load("cross_entropy").cross_entropy(x, target.int(), ignore_index=2, reduction=reduction)
    want = functional.cross_entropy(wide, target.cpu(), ignore_index=2, reduction=reduction)
    close(got, want)
    gradient_close(torch.autograd.grad(got.sum(), x)[0], torch.autograd.grad(want.sum(), wide)[0])


@pytest.mark.other_specs
def test_logsumexp_is_pytorchs(build, device):
    logsumexp = build(op="logsumexp", dtypes="[fp32, fp16]", scale=True, autograd=True).logsumexp
    x = torch.randn(3, 5, 4, device=device).half().requires_grad_()
    wide = x.detach().cpu().double().requires_grad_()
    for dim, keepdim in [(0, False), (-2, True), (2, False)]:
        got, want = logsumexp(x, dim, keepdim, scale=3), torch.logsumexp(3 * wide, dim, keepdim)
        close(got, want)
        gradient_close(torch.autograd.grad(got.sum(), x)[0], torch.autograd.grad(want.sum(), wide)[0])
    close(logsumexp(torch.tensor([[-INF] * 3, [INF, INF, 0]], device=device), 1), [-INF, INF])
    close(logsumexp(torch.tensor(2.0, device=device), 0, True), 2.0)
    close(logsumexp(torch.empty(2, 0, device=device), 1), [-INF, -INF])


def test_an_ignored_slice_gives_0_whatever_it_and_its_gradient_hold(load, device):
    x = torch.tensor([[math.nan, INF], [1, 2]], device=device, requires_grad=True)
    results = load("log_prob").log_prob(x, torch.tensor([-100, 0], device=device))
    (dx,) = torch.autograd.grad(results, x, [torch.tensor([math.nan, 1], device=device)] * 3)
    assert [result[0].item() for result in results] == [0, 0, 0]
    assert dx[0].tolist() == [0, 0] and dx[1].isfinite().all()


def test_when_every_target_is_ignored(load, device):
    cross_entropy, x = load("cross_entropy").cross_entropy, torch.randn(2, 3, device=device, requires_grad=True)
    target = torch.tensor([-100, -100], device=device)
    mean = cross_entropy(x, target)
    assert mean.isnan() and cross_entropy(x, target, reduction="sum") == 0
    assert not torch.autograd.grad(mean, x)[0].any()


def test_an_index_that_is_no_class_spoils_only_its_own_log_prob(load, device):
    index = torch.tensor([3, -1, 2**32, -(2**63), 1], device=device)
    results = load("log_prob").log_prob(torch.zeros(5, 3, device=device), index)
    close(results.log_prob, [math.nan] * 4 + [-math.log(3)])
    close(results.entropy, [math.log(3)] * 5)


def test_each_result_alone_has_a_gradient(load, device):
    x, index = torch.tensor([0, 1, -INF], device=device, requires_grad=True), torch.tensor(0, device=device)
    wanted = [[0.73106, -0.73106, 0], [0.26894, 0.73106, 0], [0.19661, -0.19661, 0]]
    for result, dx in zip(load("log_prob").log_prob(x, index), wanted, strict=True):
        close(torch.autograd.grad(result, x, retain_graph=True)[0], dx)


def test_a_checkpoint_may_use_only_one_result(load, device):
    x, index = torch.randn(2, 3, device=device, requires_grad=True), torch.tensor([0, 2], device=device)
    got = checkpoint(lambda t: load("log_prob").log_prob(2 * t, index).log_prob, x, use_reentrant=False)
    close(torch.autograd.grad(got.sum(), x)[0], torch.autograd.grad(exact_log_prob(2 * x, index)[0].sum(), x)[0])


def test_the_backward_leaves_x_as_it_is(load, device):
    x = torch.tensor([[1.0, 2]], device=device, requires_grad=True)
    (x.square().sum() + load("cross_entropy").cross_entropy(x, torch.tensor([0], device=device))).backward()
    close(x.grad, [[1.26894, 4.73106]])
    assert x.tolist() == [[1, 2]]


def test_empty_tensors(load, device):
    log_prob = load("log_prob").log_prob
    x, index = torch.empty(0, 5, device=device, requires_grad=True), torch.empty(0, dtype=torch.long, device=device)
    assert torch.autograd.grad(log_prob(x, index).entropy.sum(), x)[0].shape == (0, 5)
    assert load("cross_entropy").cross_entropy(x, index).isnan()
    no_classes = log_prob(torch.empty(2, 0, device=device), torch.tensor([0, -100], device=device))
    close(torch.stack(no_classes), [[math.nan, 0], [-INF, 0], [math.nan, 0]])


def test_errors_say_what_to_change(load, device):
    log_prob, cross_entropy = load("log_prob").log_prob, load("cross_entropy").cross_entropy
    x, index = torch.zeros(2, 3, device=device), torch.zeros(2, dtype=torch.long, device=device)
    for error, text, call in [
        (TypeError, "add its type to the spec's `dtypes`", lambda: log_prob(x.half(), index)),
        (IndexError, "dim 2 is out of range", lambda: log_prob(x, index, 2)),
        (TypeError, "in int64 or int32, not torch.float32", lambda: cross_entropy(x, x)),
        (TypeError, "one dim", lambda: log_prob(x, index, (0, 1))),
        (TypeError, "not list", lambda: log_prob(x, [0, 0])),
        (ValueError, r"index must be \[2\].* not \[1\]", lambda: log_prob(x, index[:1])),
        (ValueError, r"x's shape \[2, 3\] but for dim 1, not \[1, 2\]", lambda: log_prob(x, index[None])),
        (ValueError, "index is on meta", lambda: log_prob(x, index.to("meta"))),
        (TypeError, "ignore_index must be an int", lambda: log_prob(x, index, ignore_index=None)),
        (ValueError, "must fit in int64", lambda: log_prob(x, index, ignore_index=2**63)),
        (ValueError, "pass `group` too", lambda: log_prob(x, index, class_start=3)),
        (ValueError, "not negative", lambda: log_prob(x, index, class_start=-1)),
        (ValueError, "reduction must be", lambda: cross_entropy(x, index, reduction="average")),
        (ValueError, "a dim of classes", lambda: cross_entropy(x[0, 0], index[0])),
        (TypeError, "scale must be a number", lambda: log_prob(x, index, scale=x[0, 0])),
    ]:
        with pytest.raises(error, match=text):
            call()
    for scale in (0, -1, INF, math.nan, 1e39, 1e-50):
        with pytest.raises(ValueError, match="scale must be positive and finite"):
            log_prob(x, index, scale=scale)
    with pytest.raises(RuntimeError, match="second derivative"):
        grad(lambda t: grad(cross_entropy)(t, index).square().sum())(x)
    with pytest.raises(RuntimeError, match="forward-mode"):
        torch.func.jvp(lambda t: cross_entropy(t, index), (x,), (x,))


def test_autocast_takes_16_bit_logits_as_they_are(load, device, launches):
    x, target = torch.randn(4, 6, device=device), torch.arange(4, device=device)
    with torch.autocast(device, torch.bfloat16):
        logits = functional.linear(x, torch.eye(6, device=device))
        loss = load("cross_entropy").cross_entropy(logits, target)
    close(loss, functional.cross_entropy(logits.cpu().double(), target.cpu()))
    assert launches[0].tensors[0].dtype == torch.bfloat16


def test_vmap_of_grad_gives_each_samples_gradient(load, device):
    x, target = torch.randn(3, 4, 5, device=device), torch.randint(5, (4,), device=device)
    got = vmap(grad(load("cross_entropy").cross_entropy), (0, None))(x, target)
    close(got, vmap(grad(functional.cross_entropy), (0, None))(x.cpu(), target.cpu()))


def test_opcheck(load, device, opcheck):
    x, index = torch.randn(3, 5, device=device, requires_grad=True), torch.tensor([0, -100, 4], device=device)
    opcheck(load("log_prob")._op, (x, index, 1, 0.5, -100))


@pytest.mark.parametrize("name", [None, "log_prob_by_name"])
def test_torch_compile_traces_it_whole_and_not_again_for_each_scale(load, device, name):
    log_prob, counter = load("log_prob", name).log_prob, CompileCounterWithBackend("aot_eager")
    x, index = torch.randn(3, 5, device=device, requires_grad=True), torch.tensor([0, -100, 4], device=device)

    def loss(x, scale):
        results = log_prob(x, index, scale=scale)
        return (results.log_prob + results.entropy).sum()

    torch.compiler.reset()
    compiled, compilations = torch.compile(loss, fullgraph=True, backend=counter), []
    for scale in (0.5, 0.7, 0.9, 1.3):
        got, want = compiled(x, scale), loss(x, scale)
        close(got, want)
        close(torch.autograd.grad(got, x)[0], torch.autograd.grad(want, x)[0])
        compilations.append(counter.frame_count)
    assert compilations[-1] == compilations[1]  # PyTorch takes any number for a constant until it has changed once


def test_torch_compile_traces_cross_entropy_with_dynamic_shapes(load, device):
    cross_entropy = load("cross_entropy", "cross_entropy_by_name").cross_entropy
    compiled = torch.compile(cross_entropy, fullgraph=True, dynamic=True, backend="aot_eager")
    x = torch.randn(4, 5, device=device, requires_grad=True)
    got, want = compiled(x, target := random_index(x, 1)), cross_entropy(x, target)
    close(got, want)
    close(torch.autograd.grad(got, x)[0], torch.autograd.grad(want, x)[0])


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(600, 50257), (5, 50257), (520, 32768), (2**18, 2), (4, 21, 4096), (3, 5000, 100)])
def test_large_tensors(load, shape):
    check_log_prob(load("log_prob").log_prob, (3 * torch.randn(shape, device="cuda")).bfloat16(), 1)


@pytest.mark.gpu
def test_it_never_waits_for_the_gpu_and_a_new_scale_compiles_nothing(load, monkeypatch):
    import triton

    x, index = torch.randn(4, 50257, device="cuda", requires_grad=True), torch.arange(4, device="cuda")

    def step(scale):
        loss = load("cross_entropy").cross_entropy(x, index)
        (loss + load("log_prob").log_prob(x, index, scale=scale).entropy.sum()).backward()

    step(0.5)
    compiled = []
    monkeypatch.setattr(triton.knobs.runtime, "jit_post_compile_hook", lambda **kernel: compiled.append(kernel))
    torch.cuda.set_sync_debug_mode("error")
    try:
        for scale in (1, 16, 0.3):
            step(scale)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not compiled


@pytest.mark.gpu
def test_cuda_graphs_of_torch_compile_do_not_keep_an_old_scale(load):
    log_prob = load("log_prob", "log_prob_by_name").log_prob
    x, index = torch.randn(4, 100, device="cuda"), torch.arange(4, device="cuda")
    compiled = torch.compile(lambda x, scale: 2 * log_prob(x + 1, index, scale=scale).entropy, mode="reduce-overhead")
    for scale in (0.5, 0.5, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5):
        close(compiled(x, scale), 2 * exact_log_prob(x + 1, index, scale=scale)[2])


@pytest.mark.other_specs
def test_logsumexp_with_a_softcap(build, device):
    logsumexp = build(op="logsumexp", dtypes="fp32", softcap=True, autograd=True).logsumexp
    x = 20 * torch.randn(3, 70, device=device)
    x[0, 7], x[1, 0] = -INF, INF
    leaf, wide = x.clone().requires_grad_(), x.cpu().double().requires_grad_()
    got, want = logsumexp(leaf, 1, softcap=5), torch.where(wide == -INF, -INF, 5 * (wide / 5).tanh()).logsumexp(1)
    close(got, want.detach())
    gradient_close(*torch.autograd.grad(got.sum(), leaf), *torch.autograd.grad(want.sum(), wide))


@pytest.mark.other_specs
def test_softcap_and_label_smoothing(build, device):
    ours = build(op="cross_entropy", dtypes="fp32", scale=True, softcap=True, label_smoothing=True, autograd=True)
    x = 20 * torch.randn(6, 70, device=device)
    target = torch.tensor([3, 0, -100, 69, 5, 5], device=device)
    x[1, 7] = x[2, 1] = -INF

    def exact(x, softcap=None, **keywords):
        z = torch.where(x == -INF, x.detach(), softcap * (x / softcap).tanh()) if softcap else x
        return functional.cross_entropy(0.7 * z, target.cpu(), **keywords)

    compiled = torch.compile(ours.cross_entropy, fullgraph=True, dynamic=True, backend="aot_eager")
    for keywords in ({}, {"softcap": 30}, {"label_smoothing": 0.1}, {"softcap": 5.0, "label_smoothing": 0.3}):
        for function, reduction in ((ours.cross_entropy, "none"), (compiled, "mean")):
            leaf, wide = x.clone().requires_grad_(), x.cpu().double().requires_grad_()
            got = function(leaf, target, scale=0.7, reduction=reduction, **keywords)
            want = exact(wide, reduction=reduction, **keywords)
            close(got, want.detach())
            gradient_close(*torch.autograd.grad(got.sum(), leaf), *torch.autograd.grad(want.sum(), wide))
