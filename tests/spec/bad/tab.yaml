dtypes:
	- fp16
