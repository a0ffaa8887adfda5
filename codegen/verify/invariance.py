"""The check of `batch_invariant`: a slice gives the same bits wherever it stands, and however many cores there are."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from codegen.arrays import Array, Arrays, Shape
from codegen.errors import KernelFault
from codegen.ops.bounds import worst
from codegen.ops.parts import AnyPair, backward_inputs, cases_of, takes_shape
from codegen.ops.softmax import masks
from codegen.spec import Spec

SLABS = 5  # different ones, from which each batch is drawn


class Batch(NamedTuple):
    slabs: Sequence[int]
    turn: int  # by how many columns A0 is rotated
    setting: int  # which of the target's core counts or addresses


def shapes(spec: Spec, lengths: Sequence[tuple[int, int]]) -> Iterator[Shape]:
    """Of these (R, A0), those that the spec takes."""
    if spec.batch_invariant:
        wanted = (Shape(SLABS, r, a0) for r, a0 in lengths)
        yield from (shape for shape in wanted if takes_shape(spec, shape))


def batches(shape: Shape, most_elements: int) -> list[Batch]:
    """Alone a slab would be shared between cores, and among many it would be packed or grouped."""
    many = np.random.default_rng(0).integers(SLABS, size=np.clip(most_elements // (shape.r * shape.a0), 2, 3000))
    return [Batch(range(SLABS), 0, 0), Batch([3], 0, 0), Batch([4, 1], 3, 1), Batch(many.tolist(), 1, 2)]


def check(
    spec: Spec,
    pair: AnyPair,
    shape: Shape,
    backward: bool,
    run: Callable[[Shape, Arrays, int], Arrays],
    most_elements: int,
) -> float:
    inputs = _with_a_mask_for_each_row(shape, cases_of(spec).sample(spec, pair, shape))
    inputs = backward_inputs(spec, pair, inputs) if backward else inputs
    first: Arrays = {}
    for batch in batches(shape, most_elements):
        own = {name: _picked(name, array, batch) for name, array in inputs.items()}
        got = run(shape._replace(a1=len(batch.slabs)), own, batch.setting)
        first = first or got
        for name, array in got.items():
            now, before = array.astype(np.float32), _picked(name, first[name], batch).astype(np.float32)
            found = worst(np.where(_bits(now) == _bits(before), 0, np.inf), now, before)
            if not found.passed:
                raise KernelFault(
                    f"[batch-variant] in a batch of {len(batch.slabs)}, {found.of(name)} as in a batch of {SLABS}"
                )
    return 0


def _bits(values: Array) -> Array:
    """They tell 0 from -0. All NaN count as one."""
    return np.where(np.isnan(values), np.float32(np.nan), values).view(np.uint32)


def _with_a_mask_for_each_row(shape: Shape, inputs: Arrays) -> Arrays:
    """So that a row can move by itself. It is then the only query of its batch."""
    if "queries" not in inputs:
        return inputs
    sizes = shape.a1, 1, 1, shape.r
    mask = masks.expanded(shape, inputs).reshape(sizes) if "mask" in inputs else None
    return inputs | {"x": np.nan_to_num(inputs["x"], posinf=0)} | masks.arguments(sizes, mask)


def _picked(name: str, array: Array, batch: Batch) -> Array:
    if not array.ndim:
        return array
    return np.roll(array[list(batch.slabs)], 0 if name == "mask" else batch.turn, axis=-1)
