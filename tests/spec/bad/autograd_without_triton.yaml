dtypes: fp16
targets: 910b
autograd: true
