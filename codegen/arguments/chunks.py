"""Chunk sizes that are given on the command line, in place of the spec's."""

from codegen.errors import InputError
from codegen.loading import past_the_targets_limits
from codegen.spec import SoftmaxSpec, spellings
from codegen.spec.model import Chunk


def with_chunk(spec: SoftmaxSpec, text: str) -> SoftmaxSpec:
    """`text` is such as r=64,a0=32. A size that it leaves out stays the spec's."""
    sizes: dict[str, int] = {}
    for part in text.split(","):
        key, equals, value = (word.strip() for word in part.partition("="))
        if not equals or key not in Chunk.model_fields or key in sizes:
            raise InputError(f"--chunk takes r, a0 or both, once each, as in r=64,a0=32; it was given {text!r}")
        try:
            sizes[key] = spellings.count(value)
        except ValueError as error:
            raise InputError(f"--chunk {key}: {error}") from None
    if spec.algorithm == "auto":
        raise InputError("algorithm: auto sizes its own chunks; --chunk needs a spec with another algorithm")
    if "a0" in sizes and spec.layout == "AR":
        raise InputError("layout: AR has no A0 axis, so --chunk takes only r")
    if "r" in sizes and spec.algorithm == "full_load":
        raise InputError("full_load holds all of R, so --chunk takes no r")
    changed = spec.model_copy(update={"chunk": spec.chunk.model_copy(update=sizes)})
    for conflict in past_the_targets_limits(changed):
        raise InputError(f"--chunk {text}: {conflict.text}")
    return changed
