"""The command line."""

import sys
from collections.abc import Sequence

from codegen.errors import CodegenError


def main(argv: Sequence[str] | None = None) -> int:
    try:
        from codegen.cli.commands import dispatch  # here, so that Ctrl-C during the imports is handled too

        return dispatch(list(sys.argv[1:] if argv is None else argv))
    except CodegenError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(": ".join(filter(None, (str(error.filename or ""), error.strerror or str(error)))), file=sys.stderr)
    except MemoryError as error:
        print(": ".join(filter(None, ("out of memory", str(error)))), file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
