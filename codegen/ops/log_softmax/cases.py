"""log_softmax has the cases of softmax. Among them, [1e8, 1e8] shows a normaliser that is rounded away."""

from codegen.ops.softmax.cases import gradient_shapes, hard, sample, sized, steps, typical_shapes, varied

__all__ = ["gradient_shapes", "hard", "sample", "sized", "steps", "typical_shapes", "varied"]
