# yaml-language-server: $schema=spec.schema.json
# Softmax of each row of a matrix. It reads x once, so a row must fit on the chip.
layout: AR
algorithm: full_load
dtypes: [fp32]
