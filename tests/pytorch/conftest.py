"""These tests need only torch, triton and generated/. They run on a GPU or else on the interpreter."""

import importlib.util
import os
from functools import cache
from pathlib import Path

import pytest
import torch

if not torch.cuda.is_available():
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
def _load(folder):
    path = next((GENERATED / folder / "triton").glob("*.py"))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def load():
    """Imports the module of a shipped spec, or of any output folder."""
    return _load
