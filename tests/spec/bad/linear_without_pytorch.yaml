op: log_prob
dtypes: fp32
targets: ascend950
linear: true
