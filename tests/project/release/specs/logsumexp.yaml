op: logsumexp
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
