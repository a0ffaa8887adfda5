"""A Python child process that stays, and answers pickled requests on its standard streams."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from threading import Lock
from typing import IO, Any

from codegen.errors import KernelFault, Refused, Trouble
from codegen.execute import children

START_SECONDS = 60


class Worker:
    """Runs `python -m module argument...`, which calls `serve`. After a crash or a hang, it starts afresh."""

    def __init__(self, title: str, module: str, *arguments: str, **environment: str) -> None:
        self.title, self.command, self.environment = title, [sys.executable, "-m", module, *arguments], environment
        self.child: subprocess.Popen[bytes] | None = None
        self.errors: IO[bytes] | None = None
        self.lock = Lock()
        atexit.register(self.stop)

    def ask(self, function: str, *arguments: object, seconds: float) -> Any:
        """Calls one of the served functions, which may take `seconds` of CPU time. Its ValueError is `Refused`."""
        with self.lock:
            try:
                if self.child is None:
                    self._start()
                answer = self._exchange((function, arguments, seconds), seconds)
                if isinstance(answer, children.Ended):
                    raise children.blame(self.title, answer, seconds)
            except BaseException:  # also an interrupt: an answer that is still to come belongs to no later request
                self.stop()
                raise
        outcome, value = answer
        if outcome == "ok":
            return value
        raise children.shortage(self.title, value) or (Refused if outcome == "refused" else KernelFault)(value)

    def stop(self) -> None:
        child, self.child = self.child, None  # at exit, a task that is being stopped may get here too
        if child and self.errors:
            children.kill(child)
            child.communicate()
            self.errors.close()

    def _start(self) -> None:
        environment = self.environment | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        home = Path(__file__).parents[2]  # -m searches the working directory first, and the user's may hold anything
        self.errors = tempfile.TemporaryFile("a+b")  # noqa: SIM115  # it lives as long as the child
        self.child = children.start(self.command, home, environment, self.errors)
        ended = self._exchange(None, START_SECONDS)
        if isinstance(ended, children.Ended):  # no kernel has been loaded yet
            cause = ended.errors.strip().rpartition("\n")[2] or f"it ended with status {ended.status}"
            raise children.shortage(self.title, ended.errors) or Trouble(f"{self.title} did not start: {cause}")

    def _exchange(self, request: object, seconds: float) -> Any:
        """The answer, or how the child ended instead."""
        child, errors = self.child, self.errors
        assert child and child.stdin and child.stdout and errors
        errors.truncate(0)
        with children.watched(child, seconds):
            with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
                pickle.dump(request, child.stdin)
                child.stdin.flush()
                answer = pickle.load(child.stdout)
                sys.stderr.write(_text(errors))  # what the kernel printed
                return answer
            return children.Ended(child.wait(), "", _text(errors))


class Workers:
    """Several like workers. A later one starts only when a request finds those before it busy."""

    def __init__(self, count: int, title: str, module: str, *arguments: str) -> None:
        self.idle = LifoQueue[Worker]()
        for _ in range(count):
            self.idle.put(Worker(title, module, *arguments))

    def ask(self, function: str, *arguments: object, seconds: float) -> Any:
        worker = self.idle.get()
        try:
            return worker.ask(function, *arguments, seconds=seconds)
        finally:
            self.idle.put(worker)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def serve(*functions: Callable[..., object]) -> None:
    """The child's side of a `Worker`."""
    by_name = {function.__name__: function for function in functions}
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a kernel prints must not reach the answers
    while requests.peek(1):
        answer: tuple[str, object] = "ok", None  # the first request is None, and only asks whether we have started
        if request := pickle.load(requests):
            name, arguments, seconds = request
            signal.setitimer(signal.ITIMER_PROF, seconds)  # SIGPROF ends this process, wherever it is stuck
            try:
                answer = "ok", by_name[name](*arguments)
            except ValueError as error:
                answer = "refused", str(error)
            except Exception as error:
                answer = "failed", "".join(traceback.format_exception_only(error)).strip()
            signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.flush()
        pickle.dump(answer, answers)
        answers.flush()
