layuot: ARA
algorithm: onlin
dtypes: [fp61, {input: fp16, ouput: fp32}]
targets: [ascend950, tritn]
