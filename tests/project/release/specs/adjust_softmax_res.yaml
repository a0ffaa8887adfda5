# The same fix-up for a softmax that was computed elsewhere.
op: adjust_softmax_res
dtypes:
  - fp32
  - fp16
  - {res: fp16, max: fp32}
adjust: {from: lowest, to: 0}
