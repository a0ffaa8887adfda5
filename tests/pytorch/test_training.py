"""softmax's gradient, alone and in a model that trains."""

import pytest
import torch


@pytest.mark.parametrize(("shape", "dim"), [((5, 33), -1), ((2, 9, 3, 7), 1), ((2, 20000), 1), ((4100, 9), 0)], ids=str)
def test_gradients_match_float64_autograd(load, device, shape, dim):
    x = torch.randn(shape, device=device, requires_grad=True)
    dy = torch.randn(shape[::-1], device=device).permute(*reversed(range(len(shape))))  # a view
    (got,) = torch.autograd.grad(load("auto").softmax(x, dim), x, dy)
    (want,) = torch.autograd.grad(torch.softmax(x.double(), dim), x, dy.double())
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-6 * want.abs().max().item())


def test_a_second_derivative_is_an_error_and_not_zero(load, device):
    x = torch.randn(2, 3, device=device, requires_grad=True)
    (gradient,) = torch.autograd.grad(load("auto").softmax(x, 1).square().sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="autograd"):
        gradient.sum().backward()


def losses(softmax, device):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 5, 1)).to(device)
    images = torch.randn(4, 3, 10, 10, device=device)
    labels = images[:, :, 1:-1, 1:-1].argmax(1, keepdim=True)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    for _ in range(20):
        loss = -softmax(model(images), 1).gather(1, labels).log().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


def test_training_with_a_channel_softmax_matches_torch(load, device):
    with torch.backends.cudnn.flags(allow_tf32=False):
        ours, theirs = list(losses(load("auto").softmax, device)), list(losses(torch.softmax, device))
    assert ours[-1] < 0.7 * ours[0]
    assert ours == pytest.approx(theirs, abs=1e-4)
