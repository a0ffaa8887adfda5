# The one fused op that has no shipped spec.
op: logsumexp
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
