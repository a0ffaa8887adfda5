"""How cross_entropy is called. Its operands have the shapes of log_prob's."""

from collections.abc import Callable, Mapping
from typing import Any

from codegen.ops.log_prob.calls import may_refuse, nearest_shape, prepare, sizes

__all__ = ["call", "may_refuse", "nearest_shape", "prepare", "sizes"]


def call(function: Callable[..., Any], arguments: Mapping[str, Any], dim: int, dtype: object) -> tuple[Any, ...]:
    """Its classes are on dim 1, so any other dim is moved there, as a view."""
    keywords = {"reduction": "none", **arguments}
    x, target = keywords.pop("x"), keywords.pop("index")
    return (function(x.movedim(dim, min(1, x.ndim - 1)), target, **keywords),)
