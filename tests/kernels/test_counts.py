"""The promises about work. They are exact counts of the model, so no clock is involved."""

from itertools import cycle

import numpy as np
import pytest
from support import SCHEDULES, compared, program, shipped, spec_of

from codegen.arrays import Shape, rounded
from codegen.chips import ASCEND910B, ASCEND950, CHIPS
from codegen.execute.ascend import Platform
from codegen.explain.measure import Meter


def figures(spec, shape, chip=ASCEND950, pair=0):
    return Meter(spec, chip).measure(spec.dtypes[pair], Shape(*shape))


# The chips share the schedules, so they take turns.
@pytest.mark.parametrize(
    ("layout", "algorithm", "chip"),
    [
        pytest.param(layout, algorithm, chip, marks=[pytest.mark.full] * (layout == "AR"))
        for (layout, algorithm), chip in zip(SCHEDULES[:6], cycle(CHIPS.values()))
    ],
)
def test_each_algorithm_reads_x_as_often_as_it_says(layout, algorithm, chip):
    adjust = "{from: [lowest, -inf], to: -0.5}" if layout == "AR" else None  # which must cost no pass
    spec = spec_of(layout=layout, algorithm=algorithm, adjust=adjust, dtypes="fp16")
    for shape in [(3, 5, 1), (70, 300, 1 if layout == "AR" else 100)]:
        assert figures(spec, shape, chip).reads == {"full_load": 1, "online": 2, "recompute": 3}[algorithm]


@pytest.mark.full
@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
@pytest.mark.parametrize("shape", [(1048576, 4, 1), (100000, 2, 2)])
def test_tiny_slices_share_copies_and_vectors(shape, chip):
    found = figures(shipped("auto"), shape, chip)
    slices = shape[0] / found.cores
    assert found.busiest_core_copies < slices / 100 and found.busiest_core_vector_cycles < 2.5 * slices


def test_a_named_algorithm_fills_its_vectors_too():
    assert figures(shipped("ara_online_fp32"), (64, 4096, 3)).cycles_per_64 < 30  # with 3 of 64 lanes it would be 300


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_an_x_that_would_push_y_out_of_l2_is_kept_out_of_it(chip):
    large, small = (figures(shipped("auto"), (rows, 4096, 1), chip) for rows in (7000, 700))
    assert (large.tiling["bypassL2"], small.tiling["bypassL2"]) == (1, 0)
    assert large.memory_bytes_written == 0


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_a_small_tensor_takes_few_cores_and_no_barrier(chip):
    found = figures(shipped("auto"), (4, 300, 100), chip)
    assert found.cores <= chip.cores / 2 and found.barriers == 0


@pytest.mark.full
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
