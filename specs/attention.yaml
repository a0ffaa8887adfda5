# yaml-language-server: $schema=spec.schema.json
# Attention's softmax: scaled and causal, where True in the mask hides a key. A row with no key left becomes 0.
name: attention_softmax
dtypes: [bf16, fp32]
scale: true
mask: drop
causal: true
adjust: {from: -inf, to: 0}
targets: [ascend950, ascend910b, triton]
autograd: true
torch_npu: true
