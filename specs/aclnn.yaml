# yaml-language-server: $schema=spec.schema.json
# ARA online as a CANN custom operator, which a program calls as aclnnSoftmaxAraOnline.
layout: ARA
algorithm: online
dtypes: [fp16, fp32]
targets: [ascend950]
aclnn: true
