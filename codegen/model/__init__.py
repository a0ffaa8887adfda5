"""The strict CPU model of Ascend C: headers for g++, and a CMake package that stands in for CANN's."""

from pathlib import Path

FOLDER = Path(__file__).parent
INCLUDE = FOLDER / "include"

# Generated code casts between register types as the vendor's does, and no two operations may fuse into one rounding.
FLAGS = (FOLDER / "flags.txt").read_text().split()
