"""Which of a spec's targets and dtype pairs a user means."""

from collections.abc import Sequence
from typing import TypeVar

from codegen.errors import InputError
from codegen.spec import AdjustPair, Pair, Spec, spellings
from codegen.spec.problems import either

P = TypeVar("P", bound=Pair | AdjustPair)


def target_name(typed: str) -> str:
    try:
        return spellings.target(str(typed))
    except ValueError as error:
        raise InputError(str(error)) from None


def choose_target(spec: Spec, target: str | None) -> str:
    name = spec.targets[0] if target is None else target_name(target)
    if name not in spec.targets:
        raise InputError(f"{spec.source} has no target {name}; choose {either(spec.targets)}, or add it to `targets`")
    return name


def named_pair(pairs: Sequence[P], suffix: str) -> P:
    """The pair whose kernel entry ends in `suffix`."""
    for pair in pairs:
        if pair.suffix == str(suffix).strip().lower():
            return pair
    raise InputError(f"the spec has no dtype {suffix!r}; choose {either(pair.suffix for pair in pairs)}")
