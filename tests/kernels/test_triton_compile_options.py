"""The fused ops, the masks and batch_invariant, compiled for sm_90. The interpreter accepts Python that it does not."""

import pytest
from support import program, shipped, spec_of

from codegen.arrays import Shape
from codegen.execute.pytorch.views import View


@pytest.mark.parametrize("classes", [50257, pytest.param(151936, marks=pytest.mark.full)])
def test_log_prob_of_a_vocabulary_has_wide_accesses_and_no_spills(classes):
    spec, shape = shipped("log_prob"), Shape(4096, classes, 1)
    module, bf16 = program(spec, "triton"), spec.dtypes[0]
    (forward,), (backward,) = module.compile(bf16, shape), module.compile(bf16, shape, backward=True)
    assert (forward.load_bits, backward.load_bits, backward.store_bits) == (128, 128, 128)
    assert not forward.spilled_bytes and not backward.spilled_bytes


def test_attention_is_one_launch_with_wide_accesses_and_no_spills():
    spec, scores = shipped("attention"), View.ordered((8, 32, 2048, 2048), -1)
    (launch,) = program(spec, "triton").compile(spec.dtypes[0], scores, mask=(8, 1, 2048, 2048))
    assert (launch.load_bits, launch.store_bits, launch.spilled_bytes) == (128, 128, 0)


def test_a_split_of_masked_rows_compiles_with_a_fixed_order_of_sums():
    spec = spec_of(dtypes="fp32", mask="add", causal=True, scale=True, batch_invariant=True)
    assert not any(
        launch.spilled_bytes for launch in program(spec, "triton").compile(spec.dtypes[0], Shape(2, 40000, 1))
    )


@pytest.mark.full
@pytest.mark.parametrize("batch_invariant", [False, True])
@pytest.mark.parametrize(
    "keys",
    [
        {"op": "logsumexp"},
        {"op": "cross_entropy"},
        {"op": "log_prob", "entropy": True},
        {"op": "softmax", "mask": "drop", "causal": True, "adjust": "{from: -inf, to: 0}"},
        {"op": "log_softmax", "mask": "keep", "causal": True},
    ],
    ids=lambda keys: keys["op"],
)
def test_every_schedule_compiles(keys, batch_invariant):
    """Sizes of 1 reach the compiler as constants."""
    spec = spec_of(**keys, dtypes="bf16", scale=True, autograd=True, batch_invariant=batch_invariant)
    shapes = [Shape(1, 1, 1), Shape(600, 50257, 1), Shape(1, 50257, 1)] + [Shape(2, 9000, 24)] * spec.is_fused
    module = program(spec, "triton")
    for shape in shapes:
        launches = module.compile(spec.dtypes[0], shape) + module.compile(spec.dtypes[0], shape, backward=True)
        # The backward of a masked log_softmax keeps two registers on the stack, for rows that are peeled.
        allowed = 8 if spec.op == "log_softmax" else 0
        assert all(launch.spilled_bytes <= allowed for launch in launches)
