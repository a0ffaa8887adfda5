dtypes: fp16
mask: causal
dim: -1
