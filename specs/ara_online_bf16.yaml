layout: ARA
algorithm: online
dtypes: [bf16]
