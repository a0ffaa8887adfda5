layout: ARA
algorithm: online
dtypes: [fp32]
chunk: {r: 128}
targets: [ascend950, triton]
