"""A slice that gives NaN must not train silently, and one that the loss leaves out must do no harm."""

import math

import pytest
import torch
from torch.testing import assert_close

INF, NAN = math.inf, math.nan
P = torch.tensor([0.0, 1, 2]).softmax(0)
FIRST = torch.tensor([1.0, 0, 0])
NO_FINITE_SUM = [[-INF, -INF, -INF], [0, INF, 2], [0, 1, NAN]]


def gradient(function, rows, device, dtype=torch.float32):
    x = torch.tensor(rows, dtype=dtype).to(device).requires_grad_()
    return torch.autograd.grad(function(x), x)[0].cpu()


@pytest.mark.parametrize("label", [3, -1, 2**32])
@pytest.mark.parametrize(("reduction", "share"), [("mean", 0.5), ("sum", 1)])
def test_a_bad_label_makes_its_row_of_the_gradient_nan(load, device, label, reduction, share):
    cross_entropy, target = load("cross_entropy").cross_entropy, torch.tensor([label, 0], device=device)
    dx = gradient(lambda x: cross_entropy(x, target, reduction=reduction), [[0, 1, 2]] * 2, device)
    assert dx[0].isnan().all()
    assert_close(dx[1], share * (P - FIRST))


def test_a_bad_index_spoils_only_the_gradient_of_log_prob(load, device):
    log_prob, index = load("log_prob").log_prob, torch.tensor([3], device=device)
    assert gradient(lambda x: log_prob(x, index).log_prob.sum(), [[0, 1, 2]], device).isnan().all()
    assert_close(gradient(lambda x: log_prob(x, index).logsumexp.sum(), [[0, 1, 2]], device)[0], P)


@pytest.mark.parametrize("result", ["log_prob", "logsumexp", "entropy"])
def test_a_slice_with_no_finite_sum_has_a_gradient_of_nan(load, device, result):
    log_prob, index = load("log_prob").log_prob, torch.zeros(3, dtype=torch.long, device=device)
    assert gradient(lambda x: getattr(log_prob(x, index), result).sum(), NO_FINITE_SUM, device).isnan().all()


def test_bad_slices_that_the_loss_leaves_out_get_positive_zeros(load, device):
    cross_entropy, target = load("cross_entropy").cross_entropy, torch.tensor([0, 0, 0, 3, 0], device=device)
    rows = NO_FINITE_SUM + [[0, 1, 2]] * 2
    dx = gradient(lambda x: -cross_entropy(x, target, reduction="none")[-1], rows, device)
    assert not dx[:-1].view(torch.int32).any()
    assert_close(dx[-1], FIRST - P)


def test_an_fp16_gradient_overflows_so_that_a_loss_scaler_sees_it(load, device):
    cross_entropy, target = load("cross_entropy").cross_entropy, torch.tensor([0], device=device)
    dx = gradient(lambda x: 2.0**20 * cross_entropy(x, target), [[0, 1, 2]], device, torch.float16)
    assert dx.tolist() == [[-INF, INF, INF]]
