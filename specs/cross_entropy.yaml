# yaml-language-server: $schema=spec.schema.json
# The loss for class indices, with no tensor of probabilities.
op: cross_entropy
dtypes: [fp32, fp16, bf16]
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
