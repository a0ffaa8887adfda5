dtypes: fp16
algorithm: online
scale: 0.125
causal: true
