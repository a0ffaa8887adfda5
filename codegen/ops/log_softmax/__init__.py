"""log_softmax: y = x - max - ln(sum). It has the operands and the reductions of softmax."""

from dataclasses import replace

from codegen.ops import softmax

BACKWARD = replace(softmax.BACKWARD, name="log_softmax_backward")
OP = replace(softmax.OP, name="log_softmax", backward=BACKWARD, reuses_exps=False)
