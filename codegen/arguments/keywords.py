"""Checks the keywords that a user gives for a spec's op, such as `scale`."""

import numbers
from collections.abc import Mapping

import numpy as np

from codegen.arrays import Array, Arrays
from codegen.errors import InputError
from codegen.ops import KEYWORDS, OPS, op_of
from codegen.ops.table import Scalar
from codegen.spec import Spec
from codegen.spec.problems import either


def check_taken(spec: Spec, name: str) -> None:
    if op_of(spec).takes(name):
        return
    if OPS[spec.op].takes(name):
        keys = "`mask: keep`, `mask: drop` or `mask: add`" if name == "mask" else f"`{name}: true`"
        raise InputError(f"{spec.source} takes no `{name}`; add {keys} to it")
    owners = (op.name for op in OPS.values() if op.takes(name))
    raise InputError(f"{spec.op} takes no `{name}`; that is for op: {either(owners)}")


def checked_scalars(spec: Spec, given: Mapping[str, object]) -> Arrays:
    """Those that are not None, each in its own type."""
    for name in (names := [name for name, value in given.items() if value is not None]):
        check_taken(spec, name)
    return {name: _scalar(KEYWORDS[name], given[name]) for name in names}


def _scalar(scalar: Scalar, value: object) -> Array:
    if not scalar.is_real:
        if not isinstance(value, numbers.Integral) or not -(2**63) <= int(value) < 2**63:
            raise InputError(f"{scalar.name} must be an integer that fits int64, not {value!r}")
    elif not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise InputError(f"{scalar.name} must be a number, not {value!r}")
    elif not scalar.least <= (value.item() if isinstance(value, np.generic) else value) <= scalar.most:  # type: ignore[operator]
        raise InputError(f"{scalar.name} must be {scalar.rule}, not {value!r}")
    return np.asarray(value, scalar.dtype.long_name)
