# ÔÚÏßËã·¨
dtypes: fp16
