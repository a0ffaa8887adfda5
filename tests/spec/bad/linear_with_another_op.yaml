op: logsumexp
dtypes: fp32
linear: true
