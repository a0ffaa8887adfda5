"""Seeded mutation testing of `verify`: `python -m benchmarks.mutation`."""
