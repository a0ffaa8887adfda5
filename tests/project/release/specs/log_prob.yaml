op: log_prob
dtypes: [bf16, fp32]
entropy: true
scale: true
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
