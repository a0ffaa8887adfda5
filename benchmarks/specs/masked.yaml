# specs/attention.yaml with only its mask.
name: masked_softmax
scale: true
mask: drop
targets: [triton]
algorithm: auto
dtypes: [bf16, fp32]
autograd: true
