"""What a user gives to `run`, `verify`, `explain` and `bench`: a target, a pair, shapes and files."""
