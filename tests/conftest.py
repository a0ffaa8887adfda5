"""Imports nothing of codegen's, so that tests/pytorch runs on a machine with only torch, triton and generated/."""

import os
import sys
from pathlib import Path


def pytest_configure(config):
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / "build" / "test-cache")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # cmake and the formatters
