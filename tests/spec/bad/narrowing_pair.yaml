dtypes:
  - {input: fp32, output: fp16}
  - {input: fp16, output: bf16}
