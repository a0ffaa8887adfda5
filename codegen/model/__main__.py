"""`python -m codegen.model` prints the folder to give CMake as CMAKE_PREFIX_PATH."""

from codegen.model import FOLDER

print(FOLDER / "cmake")
