algorithm: online
dtypes: fp16
chunk: 128
