algorithm: online
dtypes: [fp16]
chunk:
  r: 4096
name: my-softmax
