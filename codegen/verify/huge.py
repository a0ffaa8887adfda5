"""Runs the far end of tensors far too large to hold, where an index of too few bits goes wrong."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from codegen.arrays import Shape, numpy_type
from codegen.errors import KernelFault, Trouble
from codegen.execute.ascend import AscendProgram, Platform
from codegen.ops.parts import AnyPair, calls_of, takes_shape
from codegen.ops.table import Per
from codegen.verify.checks import FULL_LOAD_FITS, Check, held
from codegen.verify.geometry import Trial, trials

LAST_ROWS = 8192 + 5
MOST_ELEMENTS = 2**18  # in the tile that is run
SWITCHES = ("fullLoad", "packed", "bypassL2")


def checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    if not {"totalTiles", "tilesPerCore"} <= set(program.fields):
        return
    deals_in_turns = "tilesPerGroup" in program.fields and program.op.takes("queries")
    parts_write = program.op.outputs[0].per is Per.ELEMENT  # or else only the first core of a team does
    for trial in _chosen(program, pair):
        tiling, shape, core = trial.launch.tiling, trial.shape, 1
        if trial.platform.cores == 1 and deals_in_turns:  # as if there were so many cores that each had three groups
            cores, core = divmod((tiling["totalTiles"] - 1) // max(tiling["tilesPerGroup"], 1), 2)
            rows, changes = shape.r, {"usedCoreNums": cores, "launched": 2}
        elif trial.platform.cores == 1:
            rows, changes = shape.r, {"tilesPerCore": tiling["totalTiles"] - 1, "usedCoreNums": 2}
        elif tiling.get("parts") == 2 and parts_write and not deals_in_turns:
            # The first core's max and sum stay 0, which adds nothing to the second's.
            rows, changes = LAST_ROWS, {"partRLen": shape.r - LAST_ROWS}
        else:
            continue
        end = Shape(1, rows, min(max(tiling.get("tileA0Tail", 1), 1), shape.a0, 8192))
        run = partial(
            _far_end, program, pair, replace(trial, platform=replace(trial.platform, only_core=core)), end, changes
        )
        yield Check("far end, past 2^32 elements", shape, pair.suffix, run, work=40_000 + end.size)


def _chosen(program: AscendProgram, pair: AnyPair) -> list[Trial]:
    """Tiled for one core, a tensor has no teams. A single long slice is tiled for two, to get one."""

    def tiled(shapes: Iterable[Shape], cores: int, ub_size: int = program.chip.ub_size) -> list[Trial]:
        usable = [shape for shape in shapes if takes_shape(program.spec, shape)]
        return trials(program, pair, [(shape, Platform(ub_size, cores)) for shape in usable])

    # One for each combination of the tiling's switches, of which some are set only for a large tensor.
    slabs = product([3, 64, 515, 4096, 9001, 16384, 24576, 70001], [1, 9, 64, 1024, 1030])
    kinds: dict[object, Trial] = {}
    for trial in tiled((Shape(2**32 // (r * a0) + 5, r, a0) for r, a0 in slabs), cores=1):
        tiling = trial.launch.tiling
        switches = tuple(tiling.get(name) for name in SWITCHES)
        if trial.shape.r * tiling.get("tileA0Tail", 1) <= MOST_ELEMENTS:
            kinds.setdefault((switches, trial.shape.a0 > 1, tiling.get("tileA0Outer", 1) > 1), trial)
    past_a_gap = 2**program.chip.gap_bits // program.op.inputs[0].dtype(pair).size + 8200
    extremes = tiled([Shape(2**32 + 5, 2, 1), Shape(1, 2, past_a_gap)], cores=1)
    extremes += tiled([Shape(1, 2**33 + 5, 3)], cores=2)
    # With little UB, these have over 2^31 tiles along A0, and over 2^31 chunks in a part.
    cut_small = tiled([Shape(1, 1, 2**40 + 5)], 1, ub_size=8192) + tiled([Shape(1, 2**40 + 5, 1)], 2, ub_size=4096)
    return [*kinds.values(), *extremes, *(trial for trial in cut_small if trial.launch.cores)]


def _far_end(program: AscendProgram, pair: AnyPair, trial: Trial, tile: Shape, changes: dict[str, int]) -> float | None:
    """`changes` makes the tiling leave only `tile` to a core that runs alone. The files are sparse."""
    spec, shape, windows = program.spec, trial.shape, {}
    inputs, sizes = program.cases.sample(spec, pair, tile), calls_of(spec).sizes(spec, pair, trial.shape)
    if not trial.launch.cores:
        if (program.may_refuse and shape.r > FULL_LOAD_FITS) or ("index" in inputs and shape.r >= 2**31):
            return None
        raise KernelFault("[tiling] the tiling refuses a shape that it should take")
    with tempfile.TemporaryDirectory() as folder:
        for operand in program.op.operands:
            try:
                own = sizes.get(operand.name, shape)
                whole = np.memmap(Path(folder, operand.name), numpy_type(operand.dtype(pair)), "w+", shape=own)
            except OSError as error:
                raise Trouble(
                    f"cannot map a sparse file for {shape} in {folder}: {error.strerror}. It takes almost no memory "
                    "or disk, but counts against `ulimit -v` and `ulimit -f`. That is no fault of the kernel."
                ) from None
            windows[operand.name] = whole[-1:, -tile.a0 :] if whole.ndim == 2 else whole[-1:, -tile.r :, -tile.a0 :]
        for operand in program.op.inputs:
            windows[operand.name][...] = inputs[operand.name].reshape(windows[operand.name].shape)
        scalars = inputs | {"mask_batch_stride": np.asarray(shape.r)}  # a mask is as large as x
        program.launch(pair, shape, trial.platform, Path(folder), changes, 3 * MOST_ELEMENTS, scalars)
        got = {operand.name: np.array(windows[operand.name]) for operand in program.op.outputs}
    reference = program.reference
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs)))
