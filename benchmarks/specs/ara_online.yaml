# yaml-language-server: $schema=../../specs/spec.schema.json
# The kernel of specs/ara_online_fp16.yaml, in each type that the vendor timed.
layout: ARA
algorithm: online
dtypes: [fp32, fp16, bf16]
targets: [ascend950, ascend910b]
