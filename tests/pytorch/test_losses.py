"""cross_entropy's mean, its sum and its class weights, against PyTorch in float64 on the CPU."""

import math
from functools import partial

import pytest
import torch
from torch.func import grad, vmap
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile
from torch.testing import assert_close

REDUCTIONS = ["mean", "sum", "none"]
# These only allocate, or make a view.
NO_KERNEL = {"empty", "empty_like", "empty_strided", "new_empty", "detach", "as_strided", "set_"}


def close(got, want):
    assert_close(got.cpu().double(), want.cpu().double(), rtol=2e-5, atol=2e-6, equal_nan=True)


def with_gradient(function, x, *arguments, **options):
    result = function(x := x.clone().requires_grad_(), *arguments, **options)
    return result, *torch.autograd.grad(result, x, torch.full_like(result, 3))


def agree(cross_entropy, x, target, weight=None, **options):
    got = with_gradient(cross_entropy, x, target, weight, **options)
    wide = None if weight is None else weight.cpu().double()
    want = with_gradient(functional.cross_entropy, x.cpu().double(), target.cpu().long(), wide, **options)
    assert got[0].dtype == torch.float32
    for ours, theirs in zip(got, want, strict=True):
        close(ours, theirs)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("dtype", [torch.int64, torch.int32], ids=str)
def test_a_step_launches_only_our_kernels(load, target, device, launches, reduction, dtype):
    cross_entropy, labels = load("cross_entropy").cross_entropy, torch.tensor([2, -100, 0], dtype=dtype).to(device)
    x = torch.randn(3, 5).to(device).requires_grad_()
    arriving = torch.ones((3,) if reduction == "none" else ()).to(device)
    # The profiler also sees what our ops call, and what the binding does.
    with profile(activities=[ProfilerActivity.CPU]) as seen:
        torch.autograd.grad(cross_entropy(x, labels, reduction=reduction), x, arriving)
    of_pytorch = {event.name.removeprefix("aten::") for event in seen.events() if event.name.startswith("aten::")}
    # Triton's interpreter copies each argument in and out.
    assert "empty" in of_pytorch and of_pytorch <= NO_KERNEL | ({"to", "copy_"} if device == "cpu" else set())
    widens = target != "triton" and dtype == torch.int32
    assert len(launches) == 2 + (reduction != "none") * (1 if target == "triton" else 2) + 2 * widens


@pytest.mark.parametrize("ignore_index", [-100, 0, 2**32, -(2**63)])
def test_the_mean_counts_by_all_64_bits_of_the_target(load, device, ignore_index):
    x, target = torch.randn(70, 3, device=device), torch.randint(3, (70,))
    target[[1, 69]] = ignore_index
    agree(load("cross_entropy").cross_entropy, x, target.to(device), ignore_index=ignore_index)
    narrow = target.clamp(0, 2).int().to(device)
    agree(load("cross_entropy").cross_entropy, x, narrow, ignore_index=ignore_index)


def test_a_sum_of_many_parts_has_the_same_bits_wherever_the_target_lies(load, device):
    cross_entropy, slices = load("cross_entropy").cross_entropy, 70_001 if device != "npu" else 17_001
    x, memory = torch.randn(1, 16, slices, device=device), torch.randint(-1, 16, (1, slices + 1), dtype=torch.int32)
    target = memory.to(device)[:, 1:]
    first, second = (cross_entropy(x, each, ignore_index=-1) for each in (target, target.long()))
    assert first.item() == second.item()
    close(first, functional.cross_entropy(x.cpu().double(), target.cpu().long(), ignore_index=-1))


@pytest.mark.parametrize("slices", [0, 2])
def test_the_mean_of_nothing_is_nan_and_its_sum_is_0(load, device, slices):
    x, target = torch.randn(slices, 3, device=device), torch.full((slices,), -100, dtype=torch.int32, device=device)
    for reduction in REDUCTIONS:
        for weight in (None, torch.ones(3, device=device)):
            agree(load("cross_entropy").cross_entropy, x, target, weight, reduction=reduction)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_class_weights(load, device, reduction):
    cross_entropy, weight = load("cross_entropy").cross_entropy, torch.tensor([0.5, 0, 2, 7], device=device)
    target = torch.tensor([[0, 1, 3], [-100, 2, 2]], device=device)
    agree(cross_entropy, torch.randn(2, 4, 3, device=device), target, weight, reduction=reduction)
    agree(cross_entropy, torch.randn(4, device=device), target[0, 2].int(), weight.half(), reduction=reduction)
    agree(cross_entropy, torch.randn(3, 4, device=device), target[0], weight, ignore_index=3, reduction=reduction)


def test_a_weight_of_0_does_not_hide_a_bad_target(load, device):
    x, weight = torch.zeros(3, 3, device=device), torch.tensor([0.0, 1, 0], device=device)
    loss, dx = with_gradient(load("cross_entropy").cross_entropy, x, torch.tensor([3, -1, 1], device=device), weight)
    assert loss.isnan() and dx[:2].isnan().all() and dx[2].isfinite().all()


def test_a_bad_weight_is_an_error(load, device):
    x, weight = torch.zeros(2, 3, device=device), torch.ones(3, device=device)
    call = partial(load("cross_entropy").cross_entropy, x, torch.tensor([0, 1], device=device))
    for error, text, given in [
        (TypeError, "floating-point tensor, not list", [1, 1, 1]),
        (TypeError, "not torch.int64", weight.long()),
        (ValueError, r"weight must be \[3\].* not \[2\]", weight[:2]),
        (ValueError, "weight is on meta", weight.to("meta")),
        (RuntimeError, "weight needs a gradient", weight.clone().requires_grad_()),
    ]:
        with pytest.raises(error, match=text):
            call(given)
    with torch.no_grad():
        assert call(weight.clone().requires_grad_()).item() == pytest.approx(math.log(3))


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_sample_of_a_vmap_has_its_own_result(load, device, reduction, weighted):
    x, target = torch.randn(2, 3, 4, 5), torch.randint(5, (2, 3, 4))
    target[0, 1, :2] = -100
    weight = torch.rand(5) if weighted else None

    def results(cross_entropy, device):
        loss = partial(cross_entropy, weight=weight.to(device) if weighted else None, reduction=reduction)
        t, labels = x.to(device), target.to(device)
        yield vmap(vmap(loss))(t, labels)
        yield vmap(grad(loss), (1, 0))(t[0].transpose(0, 1), labels[0])
        yield grad(lambda t: vmap(loss)(t, labels[0]).square().sum())(t[0])
        yield vmap(grad(loss))(t[1, 0], labels[1, 0])  # each sample is one slice
        yield vmap(loss, (None, 0))(t[0, 0], labels[0])

    ours, theirs = results(load("cross_entropy").cross_entropy, device), results(functional.cross_entropy, "cpu")
    for got, want in zip(ours, theirs, strict=True):
        close(got, want)


def test_compile_and_export_keep_the_mean_and_the_weights(load, device):
    cross_entropy = load("cross_entropy", "cross_entropy_by_name").cross_entropy

    class Loss(torch.nn.Module):
        def forward(self, x, target, weight):
            return cross_entropy(x, target) + 2 * cross_entropy(x, target, weight)

    inputs = [each.to(device) for each in (torch.randn(3, 5), torch.tensor([4, -100, 1]), torch.rand(5))]
    compiled = torch.compile(Loss(), fullgraph=True, dynamic=True, backend="aot_eager")
    for program in (compiled, torch.export.export(Loss(), tuple(inputs)).module()):
        for got, want in zip(with_gradient(program, *inputs), with_gradient(Loss(), *inputs), strict=True):
            close(got, want)


@pytest.mark.other_specs
def test_label_smoothing_has_its_mean_but_takes_no_weight(build, device):
    cross_entropy = build(op="cross_entropy", dtypes="fp32", label_smoothing=True, autograd=True).cross_entropy
    x, target, weight = (each.to(device) for each in (torch.randn(3, 5), torch.tensor([4, -100, 1]), torch.rand(5)))
    agree(cross_entropy, x, target, label_smoothing=0.2)
    agree(cross_entropy, x, target, weight, label_smoothing=0.0)
    with pytest.raises(ValueError, match="weight and label_smoothing"):
        cross_entropy(x, target, weight, label_smoothing=0.2)
