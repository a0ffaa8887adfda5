"""log_softmax has the operands of softmax."""

from codegen.ops.softmax.calls import call, may_refuse, nearest_shape, prepare, sizes

__all__ = ["call", "may_refuse", "nearest_shape", "prepare", "sizes"]
