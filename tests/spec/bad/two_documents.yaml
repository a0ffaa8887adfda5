dtypes: fp16
---
dtypes: fp32
