"""Adding the same small term again and again rounds the same way each time, so long sums are the worst case."""

import numpy as np
import pytest
from support import error_of, program, spec_of

from codegen.arrays import rounded
from codegen.chips import CHIPS
from codegen.execute.ascend import Platform


@pytest.mark.parametrize(
    ("target", "layout", "algorithm", "shape"),
    [
        ("ascend950", "ARA", "full_load", (8, 3900, 8)),
        ("ascend950", "AR", "full_load", (64, 31000, 1)),
        ("ascend950", "ARA", "online", (1, 2**18, 8)),
        ("ascend950", "ARA", "auto", (1, 2**18, 8)),
        ("ascend910b", "ARA", "full_load", (8, 1800, 8)),
        ("ascend910b", "AR", "full_load", (64, 15000, 1)),
        ("ascend910b", "ARA", "online", (1, 2**18, 8)),
    ],
)
def test_one_large_value_then_many_equal_ones_stay_well_inside_the_bound(target, layout, algorithm, shape):
    spec = spec_of(layout=layout, algorithm=algorithm, dtypes="[fp32, {input: bf16, output: fp32}]")
    pair, x = spec.dtypes[0], np.zeros(shape)
    x[:, 0] = np.random.default_rng(0).uniform(8, 18, x[:, 0].shape)
    x = rounded(x, pair.input)
    assert error_of(program(spec, target, only=pair), pair, x, Platform(CHIPS[target].ub_size, 1)).ratio < 0.5
