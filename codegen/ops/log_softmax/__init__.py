"""log_softmax: y = x - max - ln(sum). It has the operands and the reduction of softmax."""

from dataclasses import replace

from codegen.ops import softmax

OP = replace(
    softmax.OP, name="log_softmax", backward=replace(softmax.BACKWARD, name="log_softmax_backward"), reuses_exps=False
)
