"""logsumexp has the cases of log_prob."""

from codegen.ops.log_prob.cases import gradient_shapes, hard, sample, sized, steps, typical_shapes, varied

__all__ = ["gradient_shapes", "hard", "sample", "sized", "steps", "typical_shapes", "varied"]
