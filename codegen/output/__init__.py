"""Compares generated text with what is on disk, and brings the disk up to date without losing anything."""

from codegen.output.changes import Changes, compare, diff
from codegen.output.writing import update

__all__ = ["Changes", "compare", "diff", "update"]
