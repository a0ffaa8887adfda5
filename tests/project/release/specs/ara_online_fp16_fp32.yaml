layout: ARA
algorithm: online
dtypes:
  - {input: fp16, output: fp32}
chunk: {r: 128}
targets: [ascend950, triton]
