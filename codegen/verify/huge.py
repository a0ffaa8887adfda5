"""Runs the far end of tensors far too large to hold, where an index of too few bits goes wrong."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from codegen.arrays import Shape, numpy_type
from codegen.errors import KernelFault, Trouble
from codegen.execute.ascend import AscendProgram, Platform
from codegen.ops.parts import AnyPair, calls_of, cases_of, reference_of
from codegen.verify.checks import Check, held
from codegen.verify.geometry import Trial, trials

LAST_ROWS = 8192 + 5


def checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    if not {"totalTiles", "tilesPerCore"} <= set(program.fields):
        return
    spec, calls = program.spec, calls_of(program.spec)
    past_a_gap = 2**program.chip.gap_bits // program.op.inputs[0].dtype(pair).size + 8200
    shapes = [Shape(2**32 + 5, 3, 1), Shape(2**23 + 5, 515, 1), Shape(2**16 + 1, 70001, 1), Shape(2**26 + 1, 9, 9)]
    shapes += [Shape(2**15 + 5, 128, 1030), Shape(2**14 + 1, 9001, 30), Shape(1, 2, past_a_gap)]
    # Tiled for one core, they have no teams. A single long slice is tiled for two, to get one.
    jobs = [(shape, 1) for shape in shapes] + [(Shape(1, 2**33 + 5, a0), 2) for a0 in (1, 3)]
    taken = [
        (shape, Platform(program.chip.ub_size, n)) for shape, n in jobs if calls.nearest_shape(spec, shape) == shape
    ]
    for trial in trials(program, pair, taken):
        tiling, shape = trial.launch.tiling, trial.shape
        if trial.platform.cores == 1:
            rows, changes = shape.r, {"tilesPerCore": tiling["totalTiles"] - 1, "usedCoreNums": 2}
        elif tiling.get("parts") == 2:  # the first core's max and sum stay 0, which adds nothing to the second's
            rows, changes = LAST_ROWS, {"partRLen": shape.r - LAST_ROWS}
        else:
            continue
        end = Shape(1, rows, min(max(tiling.get("tileA0Tail", 1), 1), shape.a0, 8192))
        run = partial(_far_end, program, pair, trial, end, changes)
        yield Check("far end, past 2^32 elements", shape, pair.suffix, run, work=40_000 + end.size)


def _far_end(program: AscendProgram, pair: AnyPair, trial: Trial, tile: Shape, changes: dict[str, int]) -> float | None:
    """`changes` makes the tiling leave only `tile` to the second core, which runs alone. The files are sparse."""
    spec, shape = program.spec, trial.shape
    if not trial.launch.cores:
        if calls_of(spec).may_refuse(spec) and shape.r > 1024:
            return None
        raise KernelFault("[tiling] the tiling refuses a shape that it should take")
    inputs, windows = cases_of(spec).sample(spec, pair, tile), {}
    with tempfile.TemporaryDirectory() as folder:
        for operand in program.op.operands:
            try:
                whole = np.memmap(Path(folder, operand.name), numpy_type(operand.dtype(pair)), "w+", shape=shape)
            except OSError as error:
                raise Trouble(
                    f"cannot map a sparse file for {shape} in {folder}: {error.strerror}. It takes almost no memory "
                    "or disk, but counts against `ulimit -v` and `ulimit -f`. That is no fault of the kernel."
                ) from None
            windows[operand.name] = whole[-1:, -tile.r :, -tile.a0 :]
        for name, values in inputs.items():
            windows[name][...] = values
        program.launch(pair, shape, replace(trial.platform, only_core=1), Path(folder), changes, work=tile.size)
        got = {operand.name: np.array(windows[operand.name]) for operand in program.op.outputs}
    reference = reference_of(spec)
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs)))
