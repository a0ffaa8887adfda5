"""`python -m codegen.stand_in` builds the stand-in for torch_npu, and prints the folder to put on PYTHONPATH."""

import sys

from codegen.errors import CodegenError
from codegen.execute.pytorch.npu_build import stand_in

if __name__ == "__main__":
    try:
        print(stand_in())
    except CodegenError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
