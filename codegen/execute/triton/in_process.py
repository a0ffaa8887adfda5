"""Turns on Triton's interpreter in a user's own process, which has no GPU."""

import os
from functools import cache
from threading import RLock
from typing import Any


@cache
def interpret() -> None:
    if os.environ.setdefault("TRITON_INTERPRET", "1") != "1":
        return
    from triton.runtime import JITFunction, interpreter

    # If triton was imported earlier, as an optimizer does, its own functions such as tl.max were made for the
    # compiler. Calling one from Python is otherwise always an error.
    interpreted = cache(interpreter.InterpretedFunction)
    JITFunction.__call__ = lambda function, *args, **kwargs: interpreted(function.fn)(*args, **kwargs)

    # The interpreter keeps the current program's index in a global, so launches must take turns.
    launch, turn = interpreter.GridExecutor.__call__, RLock()

    def in_turn(*args: Any, **kwargs: Any) -> Any:
        with turn:
            return launch(*args, **kwargs)

    interpreter.GridExecutor.__call__ = in_turn
