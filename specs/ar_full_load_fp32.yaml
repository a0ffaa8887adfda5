# yaml-language-server: $schema=spec.schema.json
# Row softmax that reads x once.
layout: AR
algorithm: full_load
dtypes: [fp32]
