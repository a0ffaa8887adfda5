"""Gradients against PyTorch's autograd in float64, for what the shipped specs do not have."""

import numpy as np
import pytest
import torch
from support import program, spec_of


@pytest.mark.parametrize("shape", [(3, 40, 1), (2, 9, 20), (2, 4100, 9)], ids=["rows", "columns", "split"])
@pytest.mark.parametrize(
    ("op", "layout", "algorithm"), [("log_softmax", "AR", "online"), ("softmax", "ARA", "full_load")]
)
def test_gradients_match_autograd_and_are_zero_for_a_filled_slice(op, layout, algorithm, shape):
    adjust = "{from: -inf, to: 0.25}"
    spec = spec_of(op=op, layout=layout, algorithm=algorithm, dtypes="fp32", adjust=adjust, autograd=True)
    x, dy = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    leaf = torch.tensor(x, dtype=torch.float64, requires_grad=True)
    want = torch.autograd.grad(getattr(torch, op)(leaf, 1), leaf, torch.tensor(dy).double())[0].numpy()
    x[1, :, 0], want[1, :, 0] = -np.inf, 0
    got = program(spec, "triton").gradient(spec.dtypes[0], {"x": x, "dy": dy})["dx"]
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6 * np.abs(want).max())
    assert not got[1, :, 0].any()
