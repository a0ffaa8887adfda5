op: cross_entropy
dtypes: [fp32, fp16, bf16]
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
