op: log_prob
name: invariant_log_prob
scale: true
entropy: true
batch_invariant: true
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
