layout: ARA
algorithm: online
dtypes: [fp32]
