dtypes: fp16
name: torch
