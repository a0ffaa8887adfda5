# What batch_invariant costs specs/auto.yaml.
name: invariant_softmax
batch_invariant: true
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
