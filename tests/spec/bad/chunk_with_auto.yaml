dtypes: fp16
chunk: {r: 128}
