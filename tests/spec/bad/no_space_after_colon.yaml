algorithm: online
dtypes: fp16
chunk: {r:128}
