# Attention rows: a fully masked one becomes 0 instead of NaN or 1/R.
layout: AR
algorithm: online
dtypes: [fp16]
adjust: {from: [lowest, -inf], to: 0}
name: masked_softmax
