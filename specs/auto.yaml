# yaml-language-server: $schema=spec.schema.json
# Softmax for any shape and every type, with its backward and its PyTorch package for NPUs.
algorithm: auto
dtypes:
  - fp32
  - fp16
  - bf16
  - {input: fp16, output: fp32}
  - {input: bf16, output: fp32}
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
