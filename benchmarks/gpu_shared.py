"""Loads what the GPU benchmark needs from the checkout. It goes by paths, since importing codegen needs pydantic."""

import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from benchmarks.shapes import ROOT

__all__ = ["MODULE", "load_module", "timing", "workloads"]
MODULE = ROOT / "generated/auto/triton/softmax_auto.py"


@cache
def load_module(path: Path = MODULE) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{path.parents[1].name}_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from codegen.bench import timing, workloads
else:
    timing, workloads = (load_module(ROOT / "codegen" / "bench" / name) for name in ("timing.py", "workloads.py"))
