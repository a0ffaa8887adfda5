"""Imports nothing of codegen's, so that tests/pytorch runs on a machine with only torch, triton and generated/."""

import os
import signal
import sys
from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`: every product of options")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_configure(config):
    config.addinivalue_line("markers", "full: runs only with --full")
    # A shell's background job ignores Ctrl-C, and the commands that the tests start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / "build" / "test-cache")
    os.environ["ASCFLAGS"] = "-O0"  # the packages' tests are small, so compiling takes longer than running
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # cmake and the formatters
