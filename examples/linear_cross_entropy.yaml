# yaml-language-server: $schema=../specs/spec.schema.json
# A language model's loss, from its hidden states and the weight of its head.
op: cross_entropy
dtypes: [bf16, fp16, fp32]
softcap: true
label_smoothing: true
linear: true
targets: [triton, ascend950, ascend910b]
autograd: true
torch_npu: true
name: head_loss
