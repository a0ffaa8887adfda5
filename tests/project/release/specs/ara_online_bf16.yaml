layout: ARA
algorithm: online
dtypes: [bf16]
chunk: {r: 128}
targets: [ascend950, triton]
