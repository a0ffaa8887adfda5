# yaml-language-server: $schema=../specs/spec.schema.json
# Each token's log-probability and entropy, from hidden states and a weight, at a temperature of 1 / scale.
op: log_prob
dtypes: [bf16, fp16, fp32]
entropy: true
scale: true
softcap: true
linear: true
targets: [triton, ascend950, ascend910b]
autograd: true
torch_npu: true
name: head_log_prob
