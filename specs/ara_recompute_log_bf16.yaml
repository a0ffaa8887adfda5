# yaml-language-server: $schema=spec.schema.json
# log_softmax for Atlas A2 and A3, in three passes. The sums of the chunks are added pairwise.
op: log_softmax
layout: ARA
algorithm: recompute
dtypes: [bf16]
targets: [ascend910b, triton]
