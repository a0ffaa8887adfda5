"""The promises about work. They are exact counts of the model, so no clock is involved."""

from statistics import geometric_mean

import numpy as np
import pytest
from support import SCHEDULES, compared, program, shipped, spec_of

from benchmarks import counts
from codegen.arrays import Shape, rounded
from codegen.chips import ASCEND910B, ASCEND950, CHIPS
from codegen.execute.ascend import Platform
from codegen.explain.measure import measure


def figures(spec, shape, chip=ASCEND950, pair=0):
    return measure(spec, chip, spec.dtypes[pair], Shape(*shape))


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
@pytest.mark.parametrize(("layout", "algorithm"), SCHEDULES[:6])
def test_each_algorithm_reads_x_as_often_as_it_says(layout, algorithm, chip):
    # The family tests build these same specs. Those for AR have `adjust`, which must cost no pass.
    adjust = "{from: [lowest, -inf, 7], to: -0.5}" if layout == "AR" else None
    spec = spec_of(layout=layout, algorithm=algorithm, adjust=adjust)
    for shape in [(3, 5, 1), (70, 300, 1 if layout == "AR" else 100)]:
        assert figures(spec, shape, chip).reads == {"full_load": 1, "online": 2, "recompute": 3}[algorithm]


def test_the_online_kernel_beats_the_vendor_on_its_shape():
    found = figures(shipped("ara_online_fp16"), (32, 1000, 1024))
    assert found.reads == 2 and found.bytes_over_floor <= 1.6 and found.cycles_per_64 <= 16


def test_auto_meets_its_targets_on_the_950():
    results = counts.ascend(ASCEND950)
    for case, found in results.items():
        assert found.bytes_over_floor <= (1.9 if case.shape in [(1, 11025, 11025), (1, 131072, 64)] else 1.35), case
        assert found.cycles_per_64 <= 16, case
        assert found.busiest_core_bytes <= 1.05 * case.vendor_bytes, case
        assert found.busiest_core_vector_cycles <= 1.05 * case.vendor_cycles, case
    assert geometric_mean(found.bytes_over_floor for found in results.values()) <= 1.2
    assert geometric_mean(found.cycles_per_64 for found in results.values()) <= 12


def test_auto_meets_its_target_on_a2():
    results = counts.ascend(ASCEND910B)
    assert geometric_mean(found.bytes_over_floor for found in results.values()) <= 1.5


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
@pytest.mark.parametrize("shape", [(1048576, 4, 1), (100000, 2, 2)])
def test_tiny_slices_share_copies_and_vectors(shape, chip):
    found = figures(shipped("auto"), shape, chip)
    slices = shape[0] / chip.cores
    assert found.busiest_core_copies < slices / 100 and found.busiest_core_vector_cycles < 2.5 * slices
    assert found.bytes_over_floor < 1.15


def test_named_algorithms_fill_their_vectors_too():
    assert figures(shipped("ara_online_fp32"), (64, 4096, 3)).cycles_per_64 < 20  # the vendor's is 341
    assert figures(shipped("ar_full_load_fp32"), (65536, 4, 1)).cycles_per_64 < 20


def test_a2_copies_rows_whose_gap_passes_32_bits(tmp_path):
    spec, shape = shipped("ara_recompute_log_bf16"), Shape(1, 2, 2**31 + 4096)
    kernel, size = program(spec, "ascend910b"), 2 * shape.size
    for name in "xy":
        with open(tmp_path / name, "wb") as file:
            file.truncate(size)  # sparse
    x = rounded(np.random.default_rng(0).normal(size=(1, 2, 64)), spec.dtypes[0].input)
    np.memmap(tmp_path / "x", x.dtype, shape=shape)[..., :64] = x
    kernel.launch(spec.dtypes[0], shape, Platform(ASCEND910B.ub_size, 4000, only_core=0), tmp_path)
    y = np.memmap(tmp_path / "y", x.dtype, shape=shape)[..., :64]
    assert compared(spec, spec.dtypes[0], x, y).passed
