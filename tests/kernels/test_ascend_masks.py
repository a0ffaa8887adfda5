"""What masks and `causal` promise on Ascend beyond right results: what is not read, and how cores share the rest."""

from functools import cache

import numpy as np
import pytest
from support import spec_of

from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.execute.ascend import AscendProgram, Platform
from codegen.generation import generate_target
from codegen.ops.parts import backward_inputs
from codegen.ops.softmax import masks, options

# The chips take turns.
KERNELS = {
    "softmax": ("ascend950", False, {"mask": "drop", "adjust": "{from: -inf, to: 0.5}"}),
    "softmax backward": ("ascend910b", True, {"adjust": "{from: -inf, to: 0.5}"}),
    "log_softmax": ("ascend910b", False, {"op": "log_softmax", "mask": "add", "scale": True}),
    "log_softmax backward": ("ascend950", True, {"op": "log_softmax", "mask": "keep"}),
}


@cache
def kernel(name):
    target, backward, keys = KERNELS[name]
    spec = spec_of(dtypes="bf16", causal=True, autograd=backward, **keys)
    return AscendProgram(spec, CHIPS[target], generate_target(spec, target), backward=backward)


def is_right(program, sizes, mask, changes=None):
    spec, pair, shape = program.spec, program.spec.dtypes[0], Shape(int(np.prod(sizes[:-1])), sizes[-1], 1)
    inputs = options.seeded(spec, pair, np.random.default_rng(0).normal(size=shape), sizes, mask)
    inputs = backward_inputs(spec, pair, inputs) if program.backward else inputs
    got = program.execute(pair, shape, inputs, changes=changes)
    return program.reference.compare(spec, pair, got, program.reference.expected(spec, pair, inputs)).passed


@pytest.mark.parametrize(
    ("name", "size"), [("softmax", 512), pytest.param("softmax backward", 768, marks=pytest.mark.full)]
)
def test_a_causal_head_is_half_read_and_evenly_shared(name, size):
    program = kernel(name)

    def counts(cores):
        platform, scalars = Platform(program.chip.ub_size, cores), masks.layout((size, size))
        return program.launch(program.spec.dtypes[0], Shape(size, size, 1), platform, scalars=scalars).counts

    alone = counts(cores=1)
    assert alone.bytes_read < 0.75 * 2 * size * size
    assert counts(cores=4).vector_cycles < 1.15 * alone.vector_cycles / 4


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    ("sizes", "mask"),
    [((2, 3, 5, 7), (2, 1, 1, 7)), ((2, 40, 1, 70), (2, 40, 1, 70)), ((1, 1, 330, 300), (1, 1, 330, 300))],
    ids=["many heads in a chunk", "one query", "more queries than keys"],
)
def test_rows_find_their_mask_and_their_diagonal(name, sizes, mask):
    assert is_right(kernel(name), sizes, mask)


@pytest.mark.parametrize("name", KERNELS)
def test_a_team_shares_rows_that_are_mostly_hidden(name):
    """The tiling forms such teams only for tensors that are too large to run here."""
    teams = {"fullLoad": 0, "usedCoreNums": 6, "parts": 2, "partRLen": 192, "tilesPerCore": 90, "tilesPerGroup": 1}
    chunks = {"rChunkFactor": 64, "xBuffers": 2, "partialsLen": 16, "recordLen": 128, "workspaceBytes": 6144}
    assert is_right(kernel(name), (1, 1, 269, 330), (1, 1, 1, 330), teams | chunks)


@pytest.mark.parametrize("name", KERNELS)
def test_the_tiling_refuses_columns(name):
    program = kernel(name)
    job = program.dtype_code(program.spec.dtypes[0]), Platform.of(program.chip)
    rows, columns = program.tile([(Shape(4, 9, 1), *job), (Shape(4, 9, 2), *job)])
    assert rows.cores > 0
    assert columns.cores == 0


def test_a2_does_not_compute_the_padding_of_short_rows():
    program = kernel("log_softmax")

    def cycles(keys):
        platform, scalars = Platform(program.chip.ub_size, 1), masks.layout((256, 1, keys), (keys,))
        launch = program.launch(program.spec.dtypes[0], Shape(256, keys, 1), platform, scalars=scalars)
        return launch.counts.vector_cycles

    assert cycles(80) < 0.85 * cycles(128)
