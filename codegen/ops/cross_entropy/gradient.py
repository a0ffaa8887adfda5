"""The backward of cross_entropy is that of log_prob, with one incoming gradient."""

from codegen.ops.log_prob.gradient import compare, expected, incoming, saved

__all__ = ["compare", "expected", "incoming", "saved"]
