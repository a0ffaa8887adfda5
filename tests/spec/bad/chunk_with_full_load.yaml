layout: AR
algorithm: full_load
dtypes: fp16
chunk: {r: 128, a0: 64}
