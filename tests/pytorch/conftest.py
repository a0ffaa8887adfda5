"""These tests need only torch, triton and generated/. They run on a GPU or else on the interpreter."""

import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

if not torch.cuda.is_available():
    assert "triton" not in sys.modules, "a test module imports triton at its top, before the interpreter is chosen"
    os.environ["TRITON_INTERPRET"] = "1"

GENERATED = Path(__file__).parents[2] / "generated"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(params=[pytest.param("cuda", marks=pytest.mark.gpu) if torch.cuda.is_available() else "cpu"])
def device(request):
    torch.manual_seed(0)
    return request.param


@cache
def _load(folder, name=None):
    path = next((GENERATED / folder / "triton").glob("*.py"))
    spec = importlib.util.spec_from_file_location(name or path.stem, path)
    module = importlib.util.module_from_spec(spec)
    if name:
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def load():
    """Imports the module of a shipped spec, or of any output folder: by its path alone, or under a name."""
    return _load


class Launches(list):
    stubbed = False  # set it for a tensor that is too large to interpret


@pytest.fixture
def launches(monkeypatch):
    """Each launch of a Triton kernel, with its `name`, `grid`, `tensors` and `options`."""
    from triton.runtime import KernelInterface  # only now, since the import reads TRITON_INTERPRET

    seen, prepare = Launches(), KernelInterface.__getitem__

    def noted(kernel, grid):
        def launch(*tensors, **options):
            seen.append(SimpleNamespace(name=kernel.__name__, grid=grid, tensors=tensors, options=options))
            return None if seen.stubbed else prepare(kernel, grid)(*tensors, **options)

        return launch

    monkeypatch.setattr(KernelInterface, "__getitem__", noted)
    return seen
