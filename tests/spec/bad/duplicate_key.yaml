dtypes: [fp16]
algorithm: online
chunk: {r: 64, r: 32}
Algorithm: auto
