# Row softmax that reads x once.
layout: AR
algorithm: full_load
dtypes: [fp32]
