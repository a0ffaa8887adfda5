"""The reference of log_prob gives the outputs of cross_entropy too."""

from codegen.ops.log_prob.reference import compare, expected

__all__ = ["compare", "expected"]
