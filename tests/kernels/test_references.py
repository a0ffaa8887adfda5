"""The references that kernels are held to agree with PyTorch in float64, and with answers worked out by hand."""

import numpy as np
import pytest
import torch
from support import spec_of

from codegen.arrays import Shape, rounded
from codegen.dtypes import DType
from codegen.ops.parts import Steps, backward_inputs, cases_of, reference_of
from codegen.ops.softmax import masks

INF, NAN = np.inf, np.nan
LOG_PROB = spec_of(op="log_prob", dtypes="fp32", entropy=True, scale=True, autograd=True)


def tensors(inputs):
    return {name: torch.tensor(a, dtype=torch.float64 if a.dtype.kind == "f" else None) for name, a in inputs.items()}


@pytest.mark.parametrize("op", ["logsumexp", "log_prob", "cross_entropy"])
def test_a_fused_op_and_its_gradient(op):
    spec = spec_of(op=op, dtypes="fp32", entropy=op == "log_prob", scale=True, autograd=True)
    (pair,) = spec.dtypes
    inputs = cases_of(spec, backward=True).sample(spec, pair, Shape(4, 9, 3))
    given = tensors(inputs)
    z = given["x"].requires_grad_() * given["scale"]
    theirs = {"logsumexp": z.logsumexp(1), "entropy": torch.distributions.Categorical(logits=z.mT).entropy()}
    if "index" in given:
        theirs["loss"] = torch.nn.functional.cross_entropy(z, given["index"], reduction="none")
        theirs["log_prob"] = -theirs["loss"]
    ours = reference_of(spec).expected(spec, pair, inputs)
    results = sorted(theirs.keys() & ours.keys())
    for name in results:
        np.testing.assert_allclose(ours[name], theirs[name].detach(), rtol=1e-12)
    sum((theirs[name] * given[f"d_{name}"]).sum() for name in results).backward()
    np.testing.assert_allclose(reference_of(spec, True).expected(spec, pair, inputs)["dx"], given["x"].grad, atol=1e-12)


@pytest.mark.parametrize("mask", ["keep", "drop", "add"])
@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_a_masked_op_and_its_gradient(op, mask):
    spec = spec_of(op=op, dtypes="fp32", scale=True, mask=mask, causal=True, autograd=True)
    (pair,), random, sizes = spec.dtypes, np.random.default_rng(0), (2, 3, 2, 4, 9)
    values = rounded(random.normal(size=(3, 1, 4, 9)), DType.FP32)
    values[..., 0] = 1 if mask == "keep" else -1  # so that no row is empty
    values = values if mask == "add" else values > 0
    x = rounded(random.normal(size=(48, 9, 1)), DType.FP32)
    inputs = backward_inputs(spec, pair, {"x": x, "scale": np.float32(0.3)} | masks.arguments(sizes, values))
    given, values = tensors(inputs), torch.tensor(values)
    z = given["x"].requires_grad_().reshape(sizes) * given["scale"]
    z = z + values if mask == "add" else z.masked_fill(values == (mask == "drop"), -INF)
    y = getattr(torch, op)(z.masked_fill(~torch.ones(4, 9).tril(5).bool(), -INF), -1).reshape(x.shape)
    y.backward(given["dy"].nan_to_num(0, 0, 0))  # those are at hidden elements, which PyTorch would not leave out
    np.testing.assert_allclose(inputs["y"], y.detach(), rtol=1e-5)
    np.testing.assert_allclose(reference_of(spec, True).expected(spec, pair, inputs)["dx"], given["x"].grad, atol=1e-5)


@pytest.mark.parametrize(
    ("x", "index", "results", "incoming", "dx"),
    [
        ([-INF, -INF], 0, (NAN, -INF, NAN), None, None),
        ([INF, INF, 0], 0, (NAN, INF, NAN), None, None),
        ([0, 1, -INF], 2, (-INF, 1.3133, 0.5822), "d_entropy", [0.1966, -0.1966, 0]),
        ([1e8, 1e8], 0, (-0.6931, 1e8 + 0.6931, 0.6931), "d_log_prob", [0.5, -0.5]),
        ([NAN, INF], -100, (0, 0, 0), "d_logsumexp", [0, 0]),
        ([0, 0], 2**32, (NAN, 0.6931, 0.6931), "d_log_prob", [NAN, NAN]),
    ],
)
def test_log_prob_by_hand(x, index, results, incoming, dx):
    inputs = {"x": np.float32(x).reshape(1, -1, 1), "index": np.array([[index]])}
    want = reference_of(LOG_PROB).expected(LOG_PROB, *LOG_PROB.dtypes, inputs)
    got = [want[name].item() for name in ("log_prob", "logsumexp", "entropy")]
    np.testing.assert_allclose(got, results, rtol=0, atol=1e-4)
    if incoming:
        want = reference_of(LOG_PROB, True).expected(LOG_PROB, *LOG_PROB.dtypes, inputs | {incoming: np.ones((1, 1))})
        np.testing.assert_allclose(want["dx"].ravel(), dx, atol=1e-4)


@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize(
    "keys",
    [{"op": "log_prob", "entropy": True}, {"op": "log_softmax", "mask": "keep", "causal": True}, {"mask": "add"}],
    ids=str,
)
def test_a_comparison_takes_the_rounded_answer_and_nothing_that_is_a_little_off(keys, backward):
    spec = spec_of(dtypes="fp32", scale=True, autograd=True, **keys)
    (pair,), cases, reference = spec.dtypes, cases_of(spec, backward), reference_of(spec, backward)
    every = [case.inputs() for case in cases.hard(spec, pair, Steps(8, 8)) if case.shape.size < 1000]
    for inputs in [*every, *cases.varied(spec, pair, Shape(12, 70, 1))]:
        want = reference.expected(spec, pair, inputs)
        got = {name: rounded(array, DType.FP32) for name, array in want.items() if not name.endswith("bound")}
        assert reference.compare(spec, pair, got, want).passed
    for name, array in got.items():
        assert not reference.compare(spec, pair, got | {name: array * np.float64(1.0002)}, want).passed, name
