layout: AR
algorithm: online
dtypes: fp16
targets: triton
chunk: {r: 65536}
