"""`python -m benchmarks` counts and compiles, with no hardware. `python -m benchmarks.gpu` times on a GPU."""
