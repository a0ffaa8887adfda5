"""softmax and log_softmax with a scale, a mask and `causal`, against PyTorch in float64 on the CPU."""

import math

import pytest
import torch
from torch.func import vmap
from torch.testing import assert_close

INF = math.inf


def future(x):
    queries, keys = x.shape[-2:]
    return torch.ones(queries, keys, dtype=torch.bool).triu(keys - queries + 1)


def exact_attention(x, mask, scale):
    hidden = (future(x) if mask is None else future(x) | mask.cpu()).expand(x.shape)
    is_empty = hidden.all(-1, keepdim=True)
    return (scale * x).masked_fill(hidden & ~is_empty, -INF).softmax(-1) * ~is_empty


def check(ours, exact, x):
    wide, dy = x.cpu().double().requires_grad_(), torch.randn(x.shape).to(x.dtype)
    got, want = ours(x.requires_grad_()), exact(wide)
    bound = 2e-5 if x.dtype == torch.float32 else 1.5 * torch.finfo(x.dtype).eps
    assert_close(got.cpu().double(), want, rtol=bound, atol=1e-6)
    (got,), (want,) = torch.autograd.grad(got, x, dy.to(x.device)), torch.autograd.grad(want, wide, dy.double())
    assert_close(got.cpu().double(), want, rtol=bound, atol=bound * want.abs().max().item())


def check_attention(softmax, x, mask):
    check(lambda t: softmax(t, -1, scale=0.4, mask=mask), lambda t: exact_attention(t, mask, 0.4), x)


@pytest.mark.parametrize("sizes", [None, (2, 3, 5, 16), (2, 1, 5, 16), (2, 1, 1, 16), (3, 1, 16), (16,)], ids=str)
def test_a_mask_that_broadcasts_is_read_in_place(load, device, sizes, launches):
    mask = sizes and torch.rand(sizes, device=device) < 0.4
    check_attention(load("attention").softmax, torch.randn(2, 3, 5, 16, device=device), mask)
    assert len(launches) == 2
    assert mask is None or launches[0].tensors[1].data_ptr() == mask.data_ptr()


MASKS = {
    "transposed": lambda mask: mask[0, 0, 0, :6, :5].T,
    "a corner of a larger one": lambda mask: mask[0, 0, 0, 1:6, 1:7],
    "one value for each query": lambda mask: mask[:, :1, :1, :5, :1],
    "three dims that do not merge": lambda mask: mask[:, :1, :, :1, :6],
    "a scalar": lambda mask: mask[0, 0, 0, 0, 0],
}


@pytest.mark.parametrize("name", MASKS)
def test_any_view_of_a_mask(load, device, name):
    mask = MASKS[name](torch.rand(2, 3, 2, 8, 8, device=device) < 0.3)
    check_attention(load("attention").softmax, torch.randn(2, 3, 2, 6, 5, device=device).mT, mask)


@pytest.mark.parametrize(("shape", "dtype"), [((2, 7, 3), "bfloat16"), ((1, 1, 9), "float32"), ((2, 9001), "float32")])
def test_more_and_fewer_queries_than_keys(load, device, shape, dtype):
    x = torch.randn(shape).to(device, getattr(torch, dtype))
    check_attention(load("attention").softmax, x, torch.rand(shape[-1], device=device) < 0.3)


def test_a_hidden_element_may_hold_anything(load, device):
    x = torch.tensor([[-60000, math.nan, -60001, INF], [0, 1000, 0, 0]], device=device)
    y = load("attention").softmax(x, -1, mask=torch.tensor([False, True, False, False], device=device))
    assert_close(y.cpu(), torch.tensor([[0.73106, 0, 0.26894, 0], [1 / 3, 0, 1 / 3, 1 / 3]]))


def test_the_gradient_that_arrives_at_a_hidden_element_is_not_used(load, device):
    """That of the entropy is infinite where y is 0."""
    x = torch.randn(2, 70, 70, device=device, requires_grad=True)
    wide = x.detach().cpu().double().requires_grad_()
    torch.special.entr(load("attention").softmax(x, -1)).sum().backward()
    torch.special.entr(exact_attention(wide, None, 1)[:, ~future(x)]).sum().backward()
    assert_close(x.grad.cpu(), wide.grad.float())
    assert not x.grad.cpu()[:, future(x)].any()


def gradient(y, x, dy):
    return torch.autograd.grad(y, x, torch.tensor(dy, dtype=y.dtype, device=y.device))[0].tolist()


@pytest.mark.other_specs
@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_a_row_with_nothing_left_has_a_gradient_of_0(build, device, op):
    function = getattr(build(op=op, dtypes="fp32", mask="keep", autograd=True), op)
    x = torch.tensor([[0.0, 1], [2, 3]], device=device, requires_grad=True)
    y = function(x, -1, mask=torch.tensor([[True], [False]], device=device))
    assert y[1].isnan().all() and gradient(y, x, [[0, 0], [0, 0]]) == [[0, 0], [0, 0]]


@pytest.mark.other_specs
def test_only_a_filled_slice_loses_its_gradient(build, device):
    softmax = build(dtypes="fp32", adjust="{from: -inf, to: 0.25}", autograd=True).softmax
    x = torch.tensor([[0.0] * 4, [-INF] * 4], device=device, requires_grad=True)
    y = softmax(x, -1)
    assert y.tolist() == [[0.25] * 4] * 2
    assert gradient(y, x, [[1, 0, 0, 0], [1, INF, math.nan, 0]]) == [[0.1875, -0.0625, -0.0625, -0.0625], [0] * 4]


@pytest.mark.other_specs
@pytest.mark.parametrize(("kind", "dtype"), [("add", "float16"), ("add", "float32"), ("drop", "bool")])
def test_lowest_fills_a_fully_masked_row_whatever_its_scores(build, device, kind, dtype):
    softmax = build(dtypes="fp16", mask=kind, adjust="{from: lowest, to: 0.5}").softmax
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 1]], dtype=getattr(torch, dtype))
    mask = mask * torch.finfo(mask.dtype).min if kind == "add" else mask
    y = softmax(torch.tensor([[1, 5, 2, 3]] * 2).half().to(device), -1, mask=mask.to(device))
    assert y.tolist() == [[0.5] * 4, [0, 0, 1, 0]]


@pytest.mark.triton
@pytest.mark.parametrize(("keys", "enough_tiles"), [(33, 1), (32, 1024)], ids=["online and peeled", "split"])
def test_chunks_that_causal_hides_are_not_read(load, keys, enough_tiles, reads, lowered):
    module, x = load("attention"), torch.randn(10, keys)
    lowered(module, LARGEST_TILE=8, SMALLEST_TILE=16, ENOUGH_TILES=enough_tiles, BUSY_PROGRAMS=20)
    check_attention(module.softmax, x, torch.rand(keys) < 0.2)
    assert not reads(x).triu(keys - 10 + 4).any()  # one access, of four elements, may cross the diagonal


@pytest.mark.other_specs
def test_log_softmax_with_a_mask_that_keeps(build, device):
    log_softmax = build(
        op="log_softmax", dtypes="fp32", mask="keep", causal=True, scale=True, autograd=True
    ).log_softmax
    x, keep = torch.randn(2, 4, 6, device=device), torch.rand(2, 1, 6) < 0.7
    keep[..., 0] = True
    check(
        lambda t: log_softmax(t, -1, scale=2, mask=keep.to(device)),
        lambda t: (2 * t).masked_fill(~keep | future(t), -INF).log_softmax(-1),
        x,
    )


@pytest.mark.other_specs
def test_a_mask_that_is_added(build, device, launches):
    module = build(dtypes="[fp32, bf16]", mask="add", scale=True, autograd=True)
    x, mask = torch.randn(2, 3, 4, 6, device=device), torch.randn(2, 1, 1, 6, device=device)
    mask[..., 1] = -INF
    check(lambda t: module.softmax(t, 3, scale=2, mask=mask), lambda t: (2 * t + mask.cpu()).softmax(3), x)
    with pytest.raises(TypeError, match="x's type or fp32"):
        module.softmax(x, -1, mask=mask.half())
    with torch.autocast(device, torch.bfloat16):  # in bf16, both values of this mask would be 1024
        y = module.softmax(x.new_zeros(2).bfloat16(), -1, mask=torch.tensor([1024.0, 1025], device=device))
    assert_close(y.cpu().float(), torch.tensor([0.26894, 0.73106]), rtol=0, atol=4e-3)

    launches.clear()
    module.enable()
    try:
        for dim in (-1, 1):
            check(torch.nn.Softmax(dim), lambda t, dim=dim: t.softmax(dim), x.detach())
    finally:
        module.disable()
    assert len(launches) == 2  # the last dim came to the module, with no scale and no mask, and the other did not


def test_errors_say_what_to_change(load, device):
    module, x = load("attention"), torch.zeros(2, 3, 4, device=device)
    for error, text, options in [
        (TypeError, "True where an element is dropped", {"mask": x}),
        (TypeError, "not list", {"mask": [True]}),
        (ValueError, r"\[2, 4\] does not broadcast to x of \[2, 3, 4\]", {"mask": x[:, 0] > 0}),
        (ValueError, "does not broadcast", {"mask": x[None] > 0}),
        (ValueError, "mask is on meta", {"mask": x.to("meta") > 0}),
        (ValueError, "move that dim to the end", {"dim": 1}),
        (ValueError, "scale must be positive", {"scale": -1.0}),
    ]:
        with pytest.raises(error, match=text):
            module.softmax(x, **{"dim": -1} | options)
    with pytest.raises(RuntimeError, match="use a spec without `causal`"):
        module.enable()


def test_vectors_and_empty_tensors(load, device):
    softmax, x = load("attention").softmax, torch.randn(3, 4, device=device)
    assert_close(vmap(lambda row: softmax(row, 0))(x), x.softmax(1))  # each row is one query, which sees every key
    assert_close(vmap(lambda mask: softmax(x[0], 0, mask=mask))(x > 9), x[0].softmax(0).expand(3, 4))
    for shape in [(0, 3, 4), (2, 0, 4), (2, 3, 0)]:
        assert softmax(x.new_empty(shape), -1, mask=x.new_empty(shape[1:], dtype=torch.bool)).shape == shape


@pytest.mark.parametrize("has_mask", [True, False])
def test_torch_compile_traces_it_whole(load, device, has_mask):
    softmax = torch.compile(load("attention", "attention_by_name").softmax, fullgraph=True, backend="aot_eager")
    mask = torch.rand(2, 1, 5, device=device) < 0.3 if has_mask else None
    check_attention(softmax, torch.randn(2, 3, 5, device=device), mask)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(2, 2, 512, 2048), (2, 3, 197, 197), (1, 2, 200, 8193), (1, 1, 3, 70000)], ids=str)
def test_large_tensors(load, shape):
    mask = torch.rand(shape[0], 1, *shape[2:], device="cuda") < 0.3
    check_attention(load("attention").softmax, torch.randn(shape, device="cuda").bfloat16(), mask)
