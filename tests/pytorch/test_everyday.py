"""What training code does with any op of PyTorch's."""

import math
import warnings

import pytest
import torch
from torch.func import grad, vmap
from torch.nn import functional
from torch.testing import assert_close


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def exported(function, *example):
    return torch.export.export(Model(function), example).module()


def compiled(function, *example):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


def traced(function, *example):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this release of PyTorch has no torch.jit.trace")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.jit.trace(function, example, check_trace=False)


def gradient(function, x, *others):
    return torch.autograd.grad(function(x := x.clone().requires_grad_(), *others), x)[0]


ROUTES = {
    "eager": lambda function, *_: function,
    "vmap": lambda function, *_: vmap(function),
    "func.grad": lambda function, *_: grad(lambda *tensors: function(*tensors).sum(), 1),
    "inside func.grad of x": lambda function, *_: grad(lambda *tensors: function(*tensors).sum(), 0),
    "compiled": compiled,
    "exported": exported,
    "traced": traced,
}


@pytest.mark.other_specs
@pytest.mark.parametrize("route", ROUTES)
def test_a_mask_that_needs_a_gradient_is_an_error(build, device, route):
    softmax = build(dtypes="[fp32, bf16]", mask="add", scale=True, autograd=True).softmax
    x, mask = torch.randn(2, 2, 3, 4, device=device)
    function = ROUTES[route](lambda x, mask: softmax(x, -1, mask=mask), x, mask)
    with pytest.raises(RuntimeError, match="mask needs a gradient"):
        function(x, mask.requires_grad_())
    if "grad" not in route:
        with torch.no_grad():
            assert_close(function(x, mask), (x + mask).softmax(-1))


@pytest.mark.other_specs
@pytest.mark.parametrize("route", ["eager", "exported", "traced"])
def test_filling_in_place_never_spoils_a_gradient(load, device, route):
    res, maxima = torch.ones(2, 3, device=device), torch.full((2, 8), torch.finfo().min, device=device)
    adjust = ROUTES[route](load("adjust_softmax_res").adjust_softmax_res, res.clone(), maxima)
    with pytest.raises(RuntimeError, match="res needs a gradient"):
        adjust(2 * res.clone().requires_grad_(), maxima)
    loss = (torch.ones_like(res, requires_grad=True) * res).sum()
    assert adjust(res, maxima) and not res.any()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.other_specs
def test_an_fp32_mask_under_autocast_is_not_rounded(build, device):
    softmax = build(dtypes="[fp32, bf16]", mask="add", scale=True, autograd=True).softmax
    x, mask = torch.zeros(2, 2, dtype=torch.bfloat16, device=device), torch.tensor([1000.0, 1001], device=device)
    want = mask.softmax(0).expand(2, 2)  # in bf16, both of the mask's values would be 1000
    assert_close(softmax(x, -1, mask=mask), want.bfloat16())
    with torch.autocast(device, torch.bfloat16):
        assert_close(softmax(x, -1, mask=mask), want.to(x.softmax(1).dtype))
        assert_close(softmax(x, -1, mask=x), x.softmax(1))


@pytest.mark.parametrize("route", ["eager", "compiled", "exported"])
def test_results_can_be_changed_in_place(load, device, route):
    log_prob, cross_entropy = load("log_prob").log_prob, load("cross_entropy").cross_entropy
    x, index = torch.randn(3, 5, device=device), torch.tensor([0, 4, 2], device=device)
    keep = torch.tensor([1.0, 0, 2], device=device)
    function = ROUTES[route](lambda x: (*log_prob(x, index), cross_entropy(x, index, reduction="none")), x)
    want = gradient(lambda x: (sum(function(x)) * keep).sum(), x)
    assert_close(gradient(lambda x: sum(result.mul_(keep) for result in function(x)).sum(), x), want)

    def changed_after_use(x):
        results = function(x)
        loss = (sum(results) * keep).sum()
        for result in results:
            result.detach().zero_()
        return loss

    assert_close(gradient(changed_after_use, x), want)


def test_y_can_be_changed_in_place_as_far_as_pytorchs_can(load, device):
    x = torch.randn(2, 3, device=device, requires_grad=True)
    for softmax in (torch.softmax, load("auto").softmax):
        y = softmax(x, 1).mul_(2)
        assert_close(y, 2 * x.softmax(1))
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()


@pytest.mark.parametrize("route", [compiled, exported])
def test_sizes_that_the_data_chooses(load, device, route):
    cross_entropy = load("cross_entropy", "cross_entropy_by_name").cross_entropy
    softmax = load("attention", "attention_by_name").softmax

    def function(x, target, mask):
        weights = softmax(x[target >= 0], -1, mask=mask[target >= 0])
        return cross_entropy(x[target >= 0], target[target >= 0]) + weights.square().sum()

    x, mask = torch.randn(4, 5, device=device), torch.rand(4, 5, device=device) < 0.3
    targets = torch.tensor([[0, -1, 4, 2], [-1, 3, 3, -1]], device=device)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        program = route(function, x, targets[0], mask)
        for target in targets:
            assert_close(program(x, target, mask), function(x, target, mask))
            assert_close(gradient(program, x, target, mask), gradient(function, x, target, mask))


def test_an_exported_program_refuses_an_index_of_another_size(load, device):
    x, keep = torch.randn(3, 5, device=device), torch.tensor([True, True, False], device=device)
    program = exported(lambda x, a, b: load("log_prob").log_prob(x[a], a.long()[b])[0], x, keep, keep.clone())
    with pytest.raises(ValueError, match=r"index must be \[2\].* not \[1\]"):
        program(x, keep, ~keep)


@pytest.mark.parametrize("name", [None, "attention_by_name"])
def test_a_scale_from_numpy_compiles(load, device, name):
    np = pytest.importorskip("numpy")
    softmax, x = load("attention", name).softmax, torch.randn(3, 4, device=device)
    program = compiled(lambda x, size: softmax(x, -1, scale=1 / np.sqrt(size))[:, 0].sum())
    for size in (4, np.float32(9), np.float32(16)):
        want = gradient(lambda x, size=size: softmax(x, -1, scale=float(size) ** -0.5)[:, 0].sum(), x)
        assert_close(gradient(program, x, size), want)
    with pytest.raises(ValueError, match="scale must be positive"):
        program(x, np.float32(math.inf))


def test_jit_trace_records_the_op(load, device):
    x = torch.randn(2, 3, device=device)
    assert_close(traced(lambda x: load("auto").softmax(x, 1), x)(2 * x), torch.softmax(2 * x, 1))


def test_a_scale_from_a_shape_is_traced(load, device):
    def function(x):
        return load("attention").softmax(x, -1, scale=x.shape[-1] ** -0.5)[:, 0].sum()

    program, x = traced(function, torch.randn(3, 4, device=device)), torch.randn(2, 9, device=device)
    assert_close(program(x), function(x))
    assert_close(gradient(program, x), gradient(function, x))
    program = traced(lambda x, scale: load("attention").softmax(x, -1, scale=scale), x, torch.tensor(1.0))
    with pytest.raises(RuntimeError, match="scale needs a gradient"):
        program(x, torch.tensor(2.0, requires_grad=True))


def test_the_range_of_the_scale(load, device):
    np = pytest.importorskip("numpy")
    log_prob, index = load("log_prob").log_prob, torch.tensor(1, device=device)
    for scale in (np.float16(0), np.float16(math.inf), 1.2e-38, 9.9e-37):
        with pytest.raises(ValueError, match="at least 1e-36"):
            log_prob(torch.zeros(2, device=device), index, scale=scale)
    results = log_prob(torch.tensor([3e38, -3e38], device=device), index - 1, scale=1e-36)
    assert_close(torch.stack(results).cpu(), torch.tensor([0.0, 300, 0]))


@pytest.mark.other_specs
def test_logsumexp_over_several_dims(build, device):
    logsumexp = build(op="logsumexp", dtypes="[fp32, fp16]", scale=True, autograd=True).logsumexp
    x = torch.randn(2, 3, 4, 5, device=device)
    for arguments in [((1,),), ([-1, 0], True), ((1, 2),), ((3, 1), False), ((0, 1, 2, 3), True)]:
        got, want = (lambda x, each=each, given=arguments: each(x, *given) for each in (logsumexp, torch.logsumexp))
        assert_close(got(x), want(x))
    assert_close(compiled(lambda x: logsumexp(x, (3, 1)))(x), x.logsumexp((3, 1)))
    assert_close(gradient(lambda x: logsumexp(x, (3, 1)).sum(), x), gradient(lambda x: x.logsumexp((3, 1)).sum(), x))
    for dims in [(), (1, -3)]:
        with pytest.raises(ValueError, match="each of them once"):
            logsumexp(x, dims)


def test_a_jagged_tensor_is_told_what_to_do(load, device):
    values = torch.randn(5, 3, device=device)
    x = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 2, 5], device=device))
    for function in (load("auto").softmax, load("log_prob").log_prob, load("cross_entropy").cross_entropy):
        with pytest.raises(TypeError, match=r"x is a nested tensor: pass x\.values\(\)"):
            function(x, -1)
    assert_close(load("auto").softmax(x.values(), -1), functional.softmax(values, -1))


def test_a_dtensor_is_told_what_to_do(load, device, monkeypatch):
    from torch.distributed.tensor import DeviceMesh, DTensor, Shard

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        x, index = torch.randn(2, 3, device=device), torch.zeros(2, dtype=torch.long, device=device)
        mesh = DeviceMesh(device, [0])
        shards = [DTensor.from_local(each, mesh, [Shard(0)]) for each in (x, index, x > 0)]
        for name, call in [
            ("x", lambda: load("auto").softmax(shards[0], 1)),
            ("x", lambda: load("log_prob").log_prob(shards[0], index)),
            ("target", lambda: load("cross_entropy").cross_entropy(x, shards[1])),
            ("mask", lambda: load("attention").softmax(x, 1, mask=shards[2])),
        ]:
            with pytest.raises(TypeError, match=rf"{name} is a DTensor: pass {name}\.to_local\(\)"):
                call()
        assert_close(load("auto").softmax(shards[0].to_local(), 1), x.softmax(1))
    finally:
        torch.distributed.destroy_process_group()
