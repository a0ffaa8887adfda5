"""Every child process starts here, so that one place can stop them all and tell whose fault a failure is."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, NamedTuple

from codegen.errors import CodegenError, KernelFault, Trouble

# A child limits its own CPU time with SIGPROF. One that waits without computing gets this many times as long.
PATIENCE = 20
GRACE_SECONDS = 0.5  # for stopped tasks to clear away their files

_SHORTAGES = {
    "ran out of memory": r"bad_alloc|out of memory|(cannot|can't|unable to) allocate|memory exhausted|MemoryError"
    r"|failed to map segment|memory allocation",
    "found the disk full": r"no space left|disk quota exceeded",
    "reached the limit on a file's size": r"file too large|file size limit exceeded",
    "could not start a thread or open a file": r"resource temporarily unavailable|too many open files",
}
_OUTSIDE_SIGNALS = {
    signal.SIGKILL: "was killed, most likely for lack of memory",
    signal.SIGBUS: "could not write to a temporary file, most likely because the disk is full",
    signal.SIGXFSZ: "reached the limit on a file's size",
    signal.SIGXCPU: "reached the limit on CPU time",
    **dict.fromkeys((signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT), "was stopped from outside"),
}

_running: set["subprocess.Popen[bytes]"] = set()
_task = threading.local()  # in a thread of `together`, it has the event that stops it


class Stopped(Exception):
    """Ends the other tasks of `together` once one has raised, or the user has pressed Ctrl-C."""


class Ended(NamedTuple):
    status: int  # minus the signal, if one ended the child; -SIGPROF if it ran out of time
    output: str
    errors: str


def is_stopped() -> bool:
    return hasattr(_task, "stopping") and _task.stopping.is_set()


def check_stopped() -> None:
    if is_stopped():
        raise Stopped


def start(
    command: Sequence[str],
    folder: Path | None,
    environment: Mapping[str, str] | None = None,
    errors: IO[bytes] | int = subprocess.PIPE,
) -> "subprocess.Popen[bytes]":
    """The child gets a session of its own, so that `kill` also reaches what it starts, as a compiler does."""
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    except OSError as error:
        raise Trouble(f"cannot start {command[0]}: {error.strerror}") from None


def kill(child: "subprocess.Popen[bytes]", with_signal: int = signal.SIGKILL) -> None:
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, with_signal)


@contextmanager
def watched(child: "subprocess.Popen[bytes]", seconds: float) -> Iterator[None]:
    """Ends the child if the block raises, if `together` stops, or if the block takes PATIENCE times `seconds`."""
    timer = threading.Timer(min(PATIENCE * seconds, threading.TIMEOUT_MAX), kill, (child, signal.SIGPROF))
    timer.daemon = True
    try:
        _running.add(child)
        check_stopped()
        timer.start()
        yield
        check_stopped()
    except BaseException:
        kill(child)
        child.wait()
        raise
    finally:
        timer.cancel()
        _running.discard(child)


def run(
    command: Sequence[str], text: str, folder: Path | None, seconds: float, environment: Mapping[str, str] | None = None
) -> Ended:
    """Runs a child to its end, with `text` as its input."""
    with start(command, folder, environment) as child, watched(child, seconds):
        output, errors = child.communicate(text.encode())
    return Ended(child.returncode, output.decode(errors="replace"), errors.decode(errors="replace"))


def shortage(who: str, message: str) -> Trouble | None:
    """The trouble that an error message tells of, if it is the machine's and not the kernel's."""
    for cause, pattern in _SHORTAGES.items():
        if line := re.search(rf"^.*({pattern}).*", message, re.IGNORECASE | re.MULTILINE):
            return Trouble(f"{who} {cause}, which is no fault of the kernel: {line[0].strip()}")
    return None


def blame(who: str, ended: Ended, seconds: float) -> CodegenError:
    """The error for a child that failed while it ran a kernel."""
    if ended.status == -signal.SIGPROF:
        return KernelFault(f"[hang] the code had not ended after {seconds:.0f} s")
    for number, cause in _OUTSIDE_SIGNALS.items():
        if ended.status == -number:
            return Trouble(f"{who} {cause}; that is no fault of the kernel")
    how = f"with status {ended.status}" if ended.status >= 0 else f"on a signal: {signal.strsignal(-ended.status)}"
    return shortage(who, ended.errors) or KernelFault(f"[crash] {who} ended {how}. {ended.errors[-1000:]}".strip())


def together(tasks: Sequence[Callable[[], object]], threads: int) -> None:
    """Runs tasks whose work is in child processes. The first error, or Ctrl-C, stops them all.

    A task may be busy in Python, where nothing can stop it. So its thread is a daemon, and is not awaited for long.
    """
    stopping, waiting, ended = threading.Event(), iter(tasks), SimpleQueue[BaseException | None]()

    def work() -> None:
        _task.stopping = stopping
        try:
            for task in waiting:
                check_stopped()
                task()
        except BaseException as error:
            ended.put(error)
        else:
            ended.put(None)

    workers = [threading.Thread(target=work, daemon=True) for _ in range(threads)]
    try:
        for worker in workers:
            worker.start()
        for _ in workers:
            if error := ended.get():
                raise error
    except BaseException:
        stopping.set()
        for child in list(_running):
            kill(child)
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(deadline - time.monotonic())
        raise
