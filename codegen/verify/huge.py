"""Runs the last tile of tensors far too large to hold, where an index of too few bits goes wrong."""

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


def checks(program: AscendProgram, pair: AnyPair) -> Iterator[Check]:
    if not {"totalTiles", "tilesPerCore"} <= set(program.fields):
        return
    spec, calls = program.spec, calls_of(program.spec)
    past_a_gap = 2**program.chip.gap_bits // program.op.inputs[0].dtype(pair).size + 8200
    shapes = [Shape(2**32 + 5, 3, 1), Shape(2**23 + 5, 515, 1), Shape(2**16 + 1, 70001, 1), Shape(2**26 + 1, 9, 9)]
    shapes += [Shape(2**15 + 5, 128, 1030), Shape(2**14 + 1, 9001, 30), Shape(1, 2, past_a_gap)]
    jobs = [(shape, Platform(program.chip.ub_size, 2)) for shape in shapes if calls.nearest_shape(spec, shape) == shape]
    for trial in trials(program, pair, jobs):
        if trial.launch.tiling.get("parts", 1) == 1 or not trial.launch.cores:  # a team needs all of its cores
            run = partial(_last_tile, program, pair, trial)
            yield Check("last tile past 2^32 elements", trial.shape, pair.suffix, run, work=40_000 + 30 * trial.shape.r)


def _last_tile(program: AscendProgram, pair: AnyPair, trial: Trial) -> float | None:
    """The tiling is changed to leave that tile alone to the second core. The operands are sparse files."""
    spec, shape, tiling = program.spec, trial.shape, trial.launch.tiling
    if not trial.launch.cores:
        if calls_of(spec).may_refuse(spec) and shape.r > 1024:
            return None
        raise KernelFault("[tiling] the tiling refuses a shape that it should take")
    tile = Shape(1, shape.r, min(max(tiling.get("tileA0Tail", 1), 1), shape.a0, 8192))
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
            windows[operand.name] = whole[-1:, :, -tile.a0 :]
        for name, values in inputs.items():
            windows[name][...] = values
        changes = {"tilesPerCore": tiling["totalTiles"] - 1}
        program.launch(pair, shape, replace(trial.platform, only_core=1), Path(folder), changes, work=tile.size)
        got = {operand.name: np.array(windows[operand.name]) for operand in program.op.outputs}
    reference = reference_of(spec)
    return held(reference.compare(spec, pair, got, reference.expected(spec, pair, inputs)))
