# specs/attention.yaml with no mask.
name: causal_softmax
scale: true
causal: true
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
