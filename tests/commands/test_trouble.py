"""Trouble outside the kernel is status 2 with its cause, no cache can stop a command, and Ctrl-C stops everything."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, SPECS, command, program, shipped, succeed

from codegen.arrays import Shape
from codegen.chips import ASCEND950
from codegen.cli import main
from codegen.errors import KernelFault, Refused, Trouble
from codegen.execute import children
from codegen.execute.ascend import Platform
from codegen.execute.build import build
from codegen.execute.worker import Worker

VERIFY = ["verify", str(SPECS / "ara_online_fp16.yaml"), "--target", "ascend950"]
HELLO = {"main.cpp": 'extern "C" int puts(const char*); int main() { puts("hello"); }'}


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Makes a shell script the compiler, with an empty cache."""

    def use(script):
        (tmp_path / "my c++").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "my c++").chmod(0o755)
        monkeypatch.setenv("CXX", f"'{tmp_path}/my c++' -DFROM_CXX")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    return use


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('ulimit -v 90000; exec g++ "$@"', "ran out of memory"),
        ("echo 'a.s:1: Fatal error: cannot write: No space left on device' >&2; exit 1", "found the disk full"),
        ("echo 'a.h:1:2: internal compiler error: Segmentation fault' >&2; exit 1", "internal compiler error"),
        ("echo 'g++: fatal error: Killed signal terminated program cc1plus' >&2; exit 1", "Killed signal"),
        ("kill -SEGV $$", "failed with status -11"),
        ('exec g++ "$@" -nostdinc', "cannot compile the CPU model"),
    ],
)
def test_a_compiler_in_trouble_is_no_failed_kernel(compiler, capsys, script, cause):
    compiler(script)
    assert main(VERIFY) == 2
    shown = capsys.readouterr()
    assert cause in shown.err and "FAILED" not in shown.out


def test_cxx_that_names_nothing_is_named(monkeypatch, capsys):
    monkeypatch.setenv("CXX", "no-such-c++")
    assert main(VERIFY) == 2
    assert "CXX names no-such-c++" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("limit", "size", "cause"),
    [(resource.RLIMIT_AS, 2**31, "ran out of memory"), (resource.RLIMIT_FSIZE, 2**20, "limit on a file's size")],
)
def test_a_limit_that_the_model_meets_is_no_failed_kernel(limit, size, cause, tmp_path, monkeypatch):
    kernel, start = program(shipped("ara_online_fp16"), "ascend950"), children.start

    def limited(*arguments):
        child = start(*arguments)
        resource.prlimit(child.pid, limit, (size, size))  # it is still waiting for its job
        return child

    monkeypatch.setattr(children, "start", limited)
    (tmp_path / "y").touch()
    with pytest.raises(Trouble, match=cause):
        kernel.launch(kernel.spec.dtypes[0], Shape(2**10, 2**10, 2**10), Platform.of(ASCEND950), tmp_path)


def test_builds_are_shared_and_use_cxx(compiler, tmp_path):
    compiler(f'echo "$1" >> {tmp_path}/calls; exec g++ "$@"')
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: build(HELLO, "main.cpp", ASCEND950), range(3)))) == 1
    assert (tmp_path / "calls").read_text() == "-DFROM_CXX\n"


def replace_by_file(folder):
    shutil.rmtree(folder)
    folder.touch()


DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:999]),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"hello", b"jello")),
    "not executable": lambda path: path.chmod(0o644),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "its folder a file": lambda path: replace_by_file(path.parent),
    "the cache a file": lambda path: replace_by_file(path.parents[2]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_program_is_built_again(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    DAMAGE[damage](build(HELLO, "main.cpp", ASCEND950))
    assert succeed(build(HELLO, "main.cpp", ASCEND950)) == "hello\n"


def test_another_users_cache_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert tmp_path not in build(HELLO, "main.cpp", ASCEND950).parents


def test_ctrl_c_stops_the_command_and_the_children_of_its_children(compiler, tmp_path):
    os.mkfifo(tmp_path / "alive")
    compiler(f"sleep 600 > {tmp_path}/alive & wait")
    words = [sys.executable, "-m", "codegen", *VERIFY]
    with subprocess.Popen(words, cwd=ROOT, stderr=subprocess.PIPE) as process:
        with open(tmp_path / "alive") as alive:  # opens when `sleep` starts, and ends when it does
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
            assert alive.read() == ""
        assert b"Traceback" not in process.stderr.read()


def test_a_task_that_is_busy_in_python_does_not_hold_up_a_stop():
    release, started = threading.Event(), threading.Event()
    with pytest.raises(ZeroDivisionError):
        children.together([lambda: started.set() or release.wait(), lambda: started.wait() / 0], threads=2)
    release.set()


def test_ctrl_c_during_the_imports_shows_no_traceback(tmp_path):
    (tmp_path / "pydantic.py").write_text("raise KeyboardInterrupt")
    assert command("--help", env=os.environ | {"PYTHONPATH": str(tmp_path)}).returncode == 130


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("while True: pass", KernelFault, r"\[hang\]"),
        ("import time; time.sleep(600)", KernelFault, r"\[hang\]"),
        ("import os; os.abort()", KernelFault, r"\[crash\].*Abort"),
        ("1 / 0", KernelFault, "ZeroDivisionError"),
        ("raise ValueError('too long')", Refused, "too long"),
        ("bytes(2**60)", Trouble, "ran out of memory"),
        ("import os; os.kill(os.getpid(), 9)", Trouble, "was killed"),
    ],
)
def test_a_worker_says_whose_fault_it_is_and_goes_on(code, error, cause, tmp_path, monkeypatch):
    (tmp_path / "served.py").write_text("from codegen.execute.worker import serve\nserve(exec, len)")
    monkeypatch.syspath_prepend(tmp_path)
    worker = Worker("the worker", "served")
    with pytest.raises(error, match=cause):
        worker.ask("exec", code, seconds=0.2)
    assert worker.ask("len", "abc", seconds=5) == 3
    worker.stop()


def test_a_worker_that_cannot_start_is_no_failed_kernel():
    with pytest.raises(Trouble, match=r"did not start.*No module named"):
        Worker("the worker", "no_such_module").ask("len", "", seconds=5)
