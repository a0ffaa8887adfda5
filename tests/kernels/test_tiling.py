"""The generated host tiling, run as it is."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import SCHEDULES, error_of, program, shipped, spec_of

from codegen.arrays import Shape, rounded
from codegen.chips import ASCEND950, CHIPS
from codegen.errors import Refused
from codegen.execute.ascend import Platform


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def sizes(most_bits):
    return st.integers(0, most_bits).flatmap(lambda bits: st.integers(1, 2**bits))


@cache
def built(target, layout="ARA", algorithm="online"):
    return program(spec_of(layout=layout, algorithm=algorithm, dtypes="[fp32, {input: bf16, output: fp32}]"), target)


def div_up(value, divisor):
    return -(-value // divisor)


@pytest.mark.parametrize("target", CHIPS)
@seeded(300)
@given(st.builds(Shape, sizes(18), sizes(20), sizes(20)), st.integers(0, 2), st.integers(0, 2**18), sizes(8))
@example(Shape(2, 200, 16), 1, 30000, 4)  # too little room for several rows in a line
def test_online_tiles_cover_the_tensor_once_and_fit_ub(target, shape, code, ub_size, cores):
    (launch,) = built(target).tile([(shape, code, Platform(ub_size, cores))])
    size, chunk, t = 4 if code == 0 else 2, min(shape.r, 128), launch.tiling
    per_column = 2 * chunk * size + 2 * chunk * 4 + 8
    if launch.cores == 0:
        scratch = 4 * chunk if target == "ascend910b" else 0
        assert ub_size < 32 // size * (per_column + 8 + scratch) + 2048 * (scratch > 0)
        return
    assert (t["totalRLen"], t["totalA0Len"], t["rChunkFactor"]) == (shape.r, shape.a0, chunk)
    assert (t["rChunkTotalLoop"] - 1) * chunk + t["rChunkTail"] == shape.r and 0 < t["rChunkTail"] <= chunk
    assert (t["tileA0Outer"] - 1) * t["tileA0Len"] + t["tileA0Tail"] == shape.a0 and 0 < t["tileA0Tail"] <= t[
        "tileA0Len"
    ]
    assert t["totalTiles"] == shape.a1 * t["tileA0Outer"]
    assert launch.cores == t["usedCoreNums"] == div_up(t["totalTiles"], t["tilesPerCore"]) <= cores
    assert t["tileA0Len"] * size % 32 == 0
    assert t["tileA0Len"] * per_column <= ub_size
    if target == "ascend950" and t["tileA0Outer"] > 1 and 128 // size * (per_column + 8) <= ub_size:
        assert t["tileA0Len"] * size % 128 == 0


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize(  # test_family.py runs each named schedule on changing platforms too
    ("layout", "algorithm"),
    [SCHEDULES[0], SCHEDULES[6], *(pytest.param(*SCHEDULES[index], marks=pytest.mark.full) for index in (1, 5))],
)
@seeded(60)
@given(sizes(10), sizes(14), sizes(9), st.integers(0, 1), st.integers(40000, 2**18), sizes(7), st.booleans())
def test_any_shape_on_any_platform_is_right(target, layout, algorithm, a1, r, a0, index, ub_size, cores, reading):
    """The model reports UB that is exhausted, and output that is written twice or never."""
    kernel = built(target, layout, algorithm)
    pair, a0 = kernel.spec.dtypes[index], 1 if layout == "AR" else a0
    r = min(r, 100_000 // a0)
    x = rounded(np.random.default_rng(r).normal(scale=3, size=(min(a1, 100_000 // (r * a0)), r, a0)), pair.input)
    try:
        assert error_of(kernel, pair, x, Platform(ub_size, cores, reading)).passed
    except Refused:
        assert algorithm == "full_load" and r > 128


@pytest.mark.parametrize("algorithm", ["online", "full_load", "auto"])
def test_unusable_shapes_and_resources_give_no_cores(algorithm):
    good, whole = Shape(2, 3, 4), Platform.of(ASCEND950)
    jobs = [(shape, 0, whole) for shape in [Shape(-1, 3, 4), Shape(2, 0, 4), Shape(2**31, 2**31, 2**31)]]
    jobs += [(good, 3, whole), (good, 0, Platform(0, 64)), (good, 0, Platform(-1, 64)), (good, 0, Platform(2**18, 0))]
    assert not any(launch.cores for launch in built("ascend950", "ARA", algorithm).tile(jobs))


@pytest.mark.parametrize("algorithm", ["online", "full_load", "auto"])
def test_huge_sizes_and_core_counts_are_tiled(algorithm):
    shapes = [Shape(1, 1, 2**59 - 1), Shape(2**59 - 1, 1, 1), Shape(2**29, 2, 2**28 + 1)]
    jobs = [(shape, 2, Platform(2**62, cores)) for shape in shapes for cores in (64, 2**31 - 1)]
    for (shape, _, _), launch in zip(jobs, built("ascend950", "ARA", algorithm).tile(jobs), strict=True):
        tiling = launch.tiling
        assert 0 < launch.cores <= 65535
        assert launch.cores * tiling["tilesPerCore"] >= tiling["totalTiles"] == shape.a1 * tiling["tileA0Outer"]


def test_adjust_softmax_res_asks_for_no_more_cores_than_a_launch_takes():
    kernel = program(shipped("adjust_softmax_res"), "ascend950")
    (launch,) = kernel.tile([(Shape(2**20, 8, 1), 0, Platform(2**18, 2**31 - 1))])
    assert 0 < launch.cores <= 65535 and launch.cores * launch.tiling["rowsPerCore"] >= 2**20


def test_chunk_a0_caps_the_tile():
    kernel = program(spec_of(algorithm="online", dtypes="bf16", chunk="{r: 700, a0: 40}"), "ascend950")
    launches = kernel.tile([(Shape(999, 5, a0), 2, Platform.of(ASCEND950)) for a0 in (1, 3, 32, 40, 1000)])
    assert all(0 < launch.tiling["tileA0Len"] <= 40 for launch in launches)


CHOICES = {
    "many tiny rows are packed": ((65536, 5, 1), lambda t: t["packed"]),
    "rows that fit are loaded whole": ((4096, 4096, 1), lambda t: t["fullLoad"] and not t["packed"]),
    "many long rows need no team": ((4096, 30000, 1), lambda t: not t["fullLoad"] and not t["workspaceBytes"]),
    "one long row is shared": ((1, 2**22, 1), lambda t: t["parts"] == t["usedCoreNums"] > 8),
    "small tiles share a buffer even if padded": ((30000, 3, 79), lambda t: t["tilesPerGroup"] > 8),
    "narrow rows share a line": ((8192, 512, 8), lambda t: t["rowsPerLine"] > 1),
    "wide rows are cut on cache lines": ((4, 20, 10**6), lambda t: t["tileA0Outer"] > 1 and t["tileA0Len"] % 32 == 0),
}


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize("name", CHOICES)
def test_auto_makes_the_obvious_choices(name, target):
    shape, holds = CHOICES[name]
    (launch,) = built(target, "ARA", "auto").tile([(Shape(*shape), 0, Platform.of(CHIPS[target]))])
    assert holds(launch.tiling), launch.tiling


def test_a2_leaves_short_rows_unpadded_only_if_they_need_padding():
    jobs = [(Shape(100_000, r, 1), 0, Platform.of(CHIPS["ascend910b"])) for r in (67, 128)]
    assert [launch.tiling["unpadded"] for launch in built("ascend910b", "ARA", "auto").tile(jobs)] == [1, 0]


@pytest.mark.full
def test_a2_groups_long_rows_of_a_loss_but_can_skip_each_row_of_a_vocabulary():
    jobs = [(Shape(4096, r, 1), 2, Platform.of(CHIPS["ascend910b"])) for r in (16384, 32000)]
    long, vocabulary = (launch.tiling for launch in program(shipped("cross_entropy"), "ascend910b").tile(jobs))
    assert long["tilesPerGroup"] > 1 and long["rChunkFactor"] < 16384
    assert vocabulary["tilesPerGroup"] == 1 and vocabulary["skipsIgnored"]


def test_a_narrow_tile_of_ara_online_is_as_wide_as_its_columns():
    jobs = [(Shape(1024, 49, a0), 2, Platform.of(ASCEND950)) for a0 in (3, 32)]
    assert [launch.tiling["tileA0Len"] for launch in built("ascend950").tile(jobs)] == [16, 32]


def test_a_pair_with_a_16_bit_result_gets_the_room_that_it_leaves():
    kernel, shape = program(shipped("auto"), "ascend950"), Shape(2**16, 4096, 1)
    narrow, wide = (kernel.dtype_code(kernel.spec.dtypes[index]) for index in (1, 3))
    groups = [
        launch.tiling["tilesPerGroup"]
        for launch in kernel.tile([(shape, code, Platform.of(ASCEND950)) for code in (narrow, wide)])
    ]
    assert wide == 1 and groups[0] > groups[1]


# The longest R that the first release's full load took, by A0: for fp32, and for fp16.
RELEASED_LONGEST_R = {
    ("ascend950", "ARA"): {1: (31736, 31728), 2: (15868, 15864), 5: (6336, 6320)},
    ("ascend910b", "ARA"): {1: (15568, 23360), 2: (7784, 11680), 5: (3112, 4624), 27: (1946, 1460)},
    ("ascend910b", "AR"): {1: (15552, 23296)},
}


@pytest.mark.parametrize(
    ("target", "layout", "adjust"),
    [
        ("ascend910b", "ARA", "{from: lowest, to: 0}"),
        pytest.param("ascend910b", "ARA", None, marks=pytest.mark.full),
        pytest.param("ascend910b", "AR", "{from: lowest, to: 0}", marks=pytest.mark.full),
        pytest.param("ascend950", "ARA", "{from: lowest, to: 0}", marks=pytest.mark.full),
    ],
)
def test_full_load_holds_the_longest_r_of_the_first_release(target, layout, adjust):
    kernel = program(spec_of(layout=layout, algorithm="full_load", dtypes="[fp32, fp16]", adjust=adjust), target)
    for a0, lengths in RELEASED_LONGEST_R[target, layout].items():
        for pair, r in zip(kernel.spec.dtypes, lengths, strict=True):
            x = rounded(np.random.default_rng(r).normal(scale=3, size=(2, r, a0)), pair.input)
            assert error_of(kernel, pair, x, Platform.of(CHIPS[target])).passed, (pair, r, a0)


def test_the_tiling_that_the_docs_work_out_by_hand():
    (launch,) = built("ascend950").tile([(Shape(4, 2049, 256), 1, Platform.of(ASCEND950))])
    assert (launch.cores, launch.tiling["tileA0Len"], launch.tiling["tilesPerCore"]) == (16, 64, 1)


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize(
    ("layout", "algorithm"), [SCHEDULES[0], *(pytest.param(*each, marks=pytest.mark.full) for each in SCHEDULES[1:3])]
)
def test_a_core_with_no_tile_does_nothing(target, layout, algorithm):
    """A caller of the class may launch all of the chip's cores, whatever the tiling returns."""
    kernel = built(target, layout, algorithm)
    pair, shape = kernel.pairs[0], Shape(2, 150, 3)
    inputs = kernel.cases.sample(kernel.spec, pair, shape)
    usual, with_spare_cores = (kernel.execute(pair, shape, inputs, changes=each) for each in ({}, {"launched": 5}))
    assert np.array_equal(usual["y"], with_spare_cores["y"])
