algorithm：online
dtypes: [fp16]
