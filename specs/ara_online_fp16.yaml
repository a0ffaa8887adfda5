layout: ARA
algorithm: online
dtypes: [fp16]
