algorithm: online
dtypes: fp16
chunk: {r: 0, a0: 1.5}
