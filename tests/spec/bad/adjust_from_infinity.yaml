dtypes: fp16
adjust: {from: 1e9, to: 0}
