dtypes: fp16
adjust: {from: 0xFF7FFFFF, to: 0}
