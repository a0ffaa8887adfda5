op: log_prob
dtypes: [bf16, {input: fp16, output: fp16}]
algorithm: online
mask: drop
adjust: {from: lowest, to: 0}
