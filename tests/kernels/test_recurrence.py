"""The mathematics of the online update, apart from any kernel."""

import numpy as np
import pytest


def online(x, chunk, start):
    top, total = start, 0.0
    for values in np.split(x, range(chunk, len(x), chunk)):
        new_top = max(top, values.max())
        total = total * np.exp(top - new_top) + np.exp(values - new_top).sum()
        top = new_top
    return np.exp(x - top) / total


@pytest.mark.parametrize("chunk", [1, 7, 128, 1000])
def test_it_equals_the_direct_formula(chunk):
    x = np.random.default_rng(chunk).normal(scale=20, size=300)
    direct = np.exp(x - x.max()) / np.exp(x - x.max()).sum()
    np.testing.assert_allclose(online(x, chunk, -np.inf), direct, rtol=1e-12)


def test_a_masked_first_chunk_needs_a_finite_start():
    x = np.r_[np.full(128, -np.inf), 0]
    with np.errstate(invalid="ignore"):
        assert np.isnan(online(x, 128, -np.inf)).all()
    assert online(x, 128, float(np.finfo(np.float32).min)).tolist() == [0] * 128 + [1]
