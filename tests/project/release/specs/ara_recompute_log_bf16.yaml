# log_softmax for Atlas A2 and A3, with a pairwise sum.
op: log_softmax
layout: ARA
algorithm: recompute
dtypes: [bf16]
targets: [ascend910b, triton]
