name: attention_softmax
dtypes: [bf16, fp32]
scale: true
mask: drop
causal: true
adjust: {from: -inf, to: 0}
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
