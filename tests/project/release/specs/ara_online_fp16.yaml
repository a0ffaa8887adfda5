layout: ARA
algorithm: online
dtypes: [fp16]
chunk: {r: 128}
targets: [ascend950, triton]
