"""How logsumexp is called. Its operands are some of log_prob's."""

from collections.abc import Callable, Mapping
from typing import Any

from codegen.ops.log_prob.calls import may_refuse, nearest_shape, prepare, sizes

__all__ = ["call", "may_refuse", "nearest_shape", "prepare", "sizes"]


def call(function: Callable[..., Any], arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
    return (function(dim=dim, **arguments),)
