layout: ARA
algorithm: online
dtypes:
  - {input: fp16, output: fp32}
