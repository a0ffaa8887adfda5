dtypes: fp16
adjust:
  from: [smallest, nan]
