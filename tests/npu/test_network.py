import pytest
import torch
from support import shipped

import codegen


def losses(softmax, cross_entropy, device):
    """A softmax over channels gates the features of each pixel, and each image gets a class."""
    torch.manual_seed(0)
    features, classes = torch.nn.Conv2d(3, 8, 3).to(device), torch.nn.Linear(8 * 4, 5).to(device)
    images, labels = torch.randn(6, 3, 4, 4).to(device), torch.tensor([0, 1, 2, 3, 4, -100]).to(device)
    optimiser = torch.optim.SGD([*features.parameters(), *classes.parameters()], lr=0.8)
    for _ in range(20):
        loss = cross_entropy(classes(softmax(features(images), 1).flatten(1)), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


def test_two_specs_train_a_network_on_both_chips_in_one_process():
    want = list(losses(torch.softmax, torch.nn.functional.cross_entropy, "cpu"))
    assert want[-1] < 0.5 * want[0]
    for target in ("ascend950", "ascend910b"):
        softmax = codegen.torch_module(shipped("auto"), target).softmax
        cross_entropy = codegen.torch_module(shipped("cross_entropy"), target).cross_entropy
        got = list(losses(softmax, cross_entropy, "npu"))
        print(f"{target}: the losses differ by at most {max(abs(a - b) for a, b in zip(got, want, strict=True)):.1e}")
        assert got == pytest.approx(want, abs=1e-4)
