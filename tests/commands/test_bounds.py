"""The bounds that `verify` holds a result to."""

import numpy as np
import pytest
from support import compared, shipped, spec_of

from codegen.arrays import rounded
from codegen.dtypes import DType
from codegen.ops.parts import reference_of
from codegen.spec import Pair


@pytest.mark.parametrize("pair", shipped("auto").dtypes[:3], ids=lambda pair: pair.suffix)
def test_the_comparison_takes_no_constant_for_a_long_row(pair):
    spec = shipped("auto")
    x = rounded(np.random.default_rng(0).normal(size=(1, 393216, 1)), pair.input)
    want = reference_of(spec).expected(spec, pair, {"x": x})["y"]
    assert compared(spec, pair, x, rounded(want, pair.output)).passed
    for constant in (0, 1 / 393216, np.nan):
        assert not compared(spec, pair, x, rounded(np.full_like(want, constant), pair.output)).passed


@pytest.mark.parametrize(
    ("op", "dtype", "want", "inside", "outside"),
    [
        ("softmax", DType.FP32, 1e-30, 1.000019e-30, 1.000021e-30),
        ("softmax", DType.FP32, 9e-38, 0, 2e-37),
        ("softmax", DType.FP32, 0, 0, 1e-40),
        ("softmax", DType.FP16, 0.75, 0.75 + 2**-11, 0.75 + 2**-10),
        ("softmax", DType.FP16, 2**-20, 2**-20 - 2**-24, 0),
        ("softmax", DType.BF16, 0.75, 0.75 - 2**-8, 0.75 - 2**-7),
        ("softmax", DType.FP32, np.nan, np.nan, 0),
        ("log_softmax", DType.FP32, -100, -100.0019, -100.0021),
        ("log_softmax", DType.FP16, -1e5, -np.inf, -65504),
    ],
)
def test_the_bounds_are_the_promised_ones(op, dtype, want, inside, outside):
    def passes(got):
        spec, outputs = spec_of(op=op), [{"y": np.full((1, 1, 1), float(value))} for value in (got, want)]
        return reference_of(spec).compare(spec, Pair(input=dtype, output=dtype), *outputs).passed

    assert passes(inside)
    assert not passes(outside)
