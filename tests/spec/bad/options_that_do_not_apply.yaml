dtypes: fp16
entropy: true
mask: true
targets: triton
torch_npu: true
