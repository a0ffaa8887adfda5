dtypes: fp16, bf16
targets:
