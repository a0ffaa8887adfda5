"""log_softmax has the operands of softmax."""

from codegen.ops.softmax.calls import may_refuse, nearest_shape, prepare, sizes

__all__ = ["may_refuse", "nearest_shape", "prepare", "sizes"]
