# yaml-language-server: $schema=spec.schema.json
# Softmax of attention's rows, after you have masked them. A fully masked row becomes 0 instead of NaN or 1/R.
layout: AR
algorithm: online
dtypes: [fp16]
adjust: {from: [lowest, -inf], to: 0}
name: masked_softmax
