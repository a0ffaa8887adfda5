# yaml-language-server: $schema=spec.schema.json
# Softmax along the middle dim of [A1, R, A0], in fp32. `chunk` and `targets` have their default values.
layout: ARA
algorithm: online
dtypes: [fp32]
chunk: {r: 128}
targets: [ascend950, triton]
