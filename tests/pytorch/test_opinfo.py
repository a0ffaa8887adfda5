"""The samples with which PyTorch tests its own cross_entropy, from the torch that is installed."""

import subprocess
import sys

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

# Importing them takes seconds and changes PyTorch's global settings, so another process does it.
SAVE_SAMPLES = """
import sys, torch
from torch.testing._internal.common_methods_invocations import op_db

(op,) = (op for op in op_db if op.name == "nn.functional.cross_entropy")
torch.manual_seed(0)
dtypes = torch.float32, torch.float16, torch.bfloat16
samples = [(each.input, *each.args, each.kwargs) for dtype in dtypes for each in op.sample_inputs("cpu", dtype)]
torch.save([sample for sample in samples if not sample[1].is_floating_point()], sys.argv[1])  # no probabilities
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    path = tmp_path_factory.mktemp("opinfo") / "samples.pt"
    subprocess.run([sys.executable, "-c", SAVE_SAMPLES, path], check=True)
    return torch.load(path)


@pytest.mark.full
def test_every_sample_with_class_indices(load, device, samples):
    assert {"weight", "ignore_index", "reduction"} <= {name for *_, options in samples for name in options}
    for x, target, options in samples:
        ours, wide = x.to(device, copy=True).requires_grad_(), x.double().requires_grad_()
        weight = options.get("weight")
        on_device, in_float64 = ({} if weight is None else {"weight": weight.to(to)} for to in (device, torch.float64))
        got = load("cross_entropy").cross_entropy(ours, target.to(device), **options | on_device)
        want = functional.cross_entropy(wide, target, **options | in_float64)
        assert_close(got.cpu().double(), want, rtol=2e-5, atol=2e-5)
        (dx,), (wanted,) = torch.autograd.grad(got.sum(), ours), torch.autograd.grad(want.sum(), wide)
        assert_close(dx.cpu().double(), wanted, rtol=max(1.01 * torch.finfo(x.dtype).eps, 1e-4), atol=2e-5)
