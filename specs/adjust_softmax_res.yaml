# yaml-language-server: $schema=spec.schema.json
# Sets the fully masked rows of a softmax that was computed elsewhere to 0.
op: adjust_softmax_res
dtypes:
  - fp32
  - fp16
  - {res: fp16, max: fp32}
adjust: {from: lowest, to: 0}
