"""The limit on `chunk.r` comes from the buffer table. Here the CPU model, which knows no table, is the judge."""

import re

import pytest
from support import program, spec_of

from codegen import SpecError
from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.errors import KernelFault
from codegen.execute.ascend import Platform
from codegen.targets.ascend.limits import TALLEST_TREE


def largest_chunk(**keys):
    with pytest.raises(SpecError) as error:
        spec_of(**keys, chunk="{r: 1000000}")
    return int(re.search(r"the largest that fits is (\d+)", str(error.value))[1])


@pytest.mark.parametrize(
    ("target", "layout", "algorithm", "dtype"),
    [
        ("ascend950", "AR", "online", "fp16"),
        ("ascend910b", "ARA", "online", "fp32"),
        ("ascend950", "ARA", "recompute", "bf16"),
        pytest.param("ascend910b", "AR", "recompute", "fp32", marks=pytest.mark.full),
    ],
)
def test_the_largest_chunk_runs_and_one_more_row_exhausts_ub(target, layout, algorithm, dtype):
    keys = {"layout": layout, "algorithm": algorithm, "dtypes": dtype, "targets": target}
    largest = largest_chunk(**keys)
    with pytest.raises(SpecError):
        spec_of(**keys, chunk=f"{{r: {largest + 1}}}")
    kernel = program(spec_of(**keys, chunk=f"{{r: {largest}}}"), target)
    pair = kernel.spec.dtypes[0]
    # 65 chunks are summed in batches, and the tree has the room that the longest slice would need.
    shape = Shape(1, 65 * largest, 1 if layout == "AR" else 32 // pair.input.size)
    fields = {"treeLevels": TALLEST_TREE, "rowsPerLine": 1} if algorithm == "recompute" else {}
    launch = kernel.launch(pair, shape, Platform.of(CHIPS[target]), changes=fields)
    assert launch.tiling["rChunkFactor"] == largest
    with pytest.raises(KernelFault, match="ub-exhausted"):
        kernel.launch(pair, shape, Platform.of(CHIPS[target]), changes=fields | {"rChunkFactor": largest + 1})


@pytest.mark.parametrize(
    ("target", "algorithm", "dtype"),
    [
        ("ascend910b", "online", "fp32"),
        ("ascend950", "recompute", "bf16"),
        pytest.param("ascend950", "online", "fp16", marks=pytest.mark.full),
        pytest.param("ascend910b", "recompute", "fp16", marks=pytest.mark.full),
    ],
)
def test_the_largest_chunk_is_tiled_whatever_the_columns(target, algorithm, dtype):
    keys = {"layout": "ARA", "algorithm": algorithm, "dtypes": dtype, "targets": target}
    largest = largest_chunk(**keys)
    kernel = program(spec_of(**keys, chunk=f"{{r: {largest}}}"), target)
    code, platform = kernel.dtype_code(kernel.spec.dtypes[0]), Platform.of(CHIPS[target])
    shapes = [Shape(3, chunks * largest, a0) for chunks in (1, 2, 65, 4097) for a0 in range(1, 258)]
    launches = kernel.tile([(shape, code, platform) for shape in shapes])
    assert [shape for shape, launch in zip(shapes, launches, strict=True) if not launch.cores] == []


# What the first release took: for fp32, fp16, and fp16 to fp32.
RELEASED = {
    ("ascend950", "ARA", "online"): (1983, 1322, 1321),
    ("ascend950", "ARA", "recompute"): (1973, 1309, 1309),
    ("ascend950", "AR", "online"): (15808, 21120, 21120),
    ("ascend950", "AR", "recompute"): (15744, 20992, 20992),
    ("ascend910b", "ARA", "online"): (1164, 730, 728),
    ("ascend910b", "ARA", "recompute"): (1105, 691, 691),
    ("ascend910b", "AR", "online"): (9280, 11648, 11584),
    ("ascend910b", "AR", "recompute"): (8832, 11008, 11008),
}


@pytest.mark.parametrize(("target", "layout", "algorithm"), RELEASED)
def test_no_limit_is_below_the_released_one(target, layout, algorithm):
    keys = {"layout": layout, "algorithm": algorithm, "targets": target}
    pairs = ["fp32", "fp16", "{input: fp16, output: fp32}"]
    for dtypes, released in zip(pairs, RELEASED[target, layout, algorithm], strict=True):
        assert largest_chunk(**keys, dtypes=dtypes) >= released
