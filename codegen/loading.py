"""Loads a spec, and holds it to what each of its targets can do."""

from collections.abc import Iterator
from os import PathLike

from codegen.chips import CHIPS, GPU_TILE_ELEMENTS
from codegen.errors import InputError
from codegen.spec import SoftmaxSpec, Spec
from codegen.spec.load import read_spec
from codegen.spec.rules import Conflict, needing_auto
from codegen.targets.ascend.limits import longest_chunk


def load_spec(path: str | PathLike[str]) -> Spec:
    """Raises `SpecError`, with a line for each mistake."""
    return read_spec(path, past_the_targets_limits)


def check_is_spec(given: object, function: str) -> None:
    """It is easy to give a public function the spec's path instead."""
    if not isinstance(given, Spec):
        raise InputError(f"{function} takes what load_spec returns, not a {type(given).__name__}")


def past_the_targets_limits(spec: Spec) -> Iterator[Conflict]:
    if not isinstance(spec, SoftmaxSpec) or not spec.chunk.r or spec.algorithm not in ("online", "recompute"):
        return
    if needing_auto(spec):  # that is reported, and there is no such kernel whose limit could be asked
        return
    longest, room = min(
        (longest_chunk(spec, CHIPS[target], pair), f"the UB of {target} in {pair.input}")
        if target in CHIPS
        else (GPU_TILE_ELEMENTS, "a GPU's registers")
        for target in spec.targets
        for pair in spec.dtypes
    )
    if spec.chunk.r > longest:
        text = f"a chunk of {spec.chunk.r} does not fit {room}; the largest that fits is {longest}"
        yield Conflict(("chunk", "r"), text, ("op", "layout", "dtypes", "targets"))
