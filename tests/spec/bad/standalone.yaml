op: adjust_softmax_res
dtypes: bf16
algorithm: online
res_layout: NZ
max_layout: row
adjust: {from: lowest, to: 0}
