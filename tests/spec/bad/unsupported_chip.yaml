dtypes: fp16
targets: [ascend310p]
