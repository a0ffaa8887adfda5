"""One suite for both modules. A test that takes `load`, `device` or `launches` runs once for each target.

With a GPU it tests only Triton, and needs only torch, triton and generated/. Elsewhere Triton runs on its interpreter,
and the NPU package comes from `codegen.torch_module`.
"""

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


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        only_triton = any(map(metafunc.definition.get_closest_marker, ("triton", "gpu")))
        on_gpu = [pytest.param("triton", marks=pytest.mark.gpu)] if torch.cuda.is_available() else []
        chips = [] if only_triton else ["ascend950", pytest.param("ascend910b", marks=pytest.mark.full)]
        metafunc.parametrize("target", on_gpu or ["triton", *chips])


def pytest_itemcollected(item):
    """Each spec costs a chip several seconds of compiling, so by default only those with `torch_npu` are built."""
    if item.get_closest_marker("other_specs") and item.callspec.params["target"] != "triton":
        item.add_marker("full")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture
def device(target):
    if target != "triton":
        _package(target, "auto")  # which brings the device
    torch.manual_seed(0)
    return "npu" if target != "triton" else "cuda" if torch.cuda.is_available() else "cpu"


@cache
def _triton_module(folder, name=None):
    path = next((GENERATED / folder / "triton").glob("*.py"))
    spec = importlib.util.spec_from_file_location(name or path.stem, path)
    module = importlib.util.module_from_spec(spec)
    if name:
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module


@cache
def _package(target, folder):
    import codegen

    spec = codegen.load_spec(GENERATED.with_name("specs") / f"{folder}.yaml")
    return codegen.torch_module(spec.model_copy(update={"torch_npu": True, "targets": (target,)}))


@pytest.fixture
def load(target):
    """Imports the module of a shipped spec. For Triton also that of any output folder, by its path or under a name."""
    return _triton_module if target == "triton" else lambda folder, name=None: _package(target, folder)


class Launches(list):
    stubbed = False  # set it for a tensor that is too large to interpret


@pytest.fixture
def launches(target, monkeypatch):
    """Each launch of a kernel, with its `name` and `tensors`. One of Triton's also has its `grid` and `options`."""
    seen = Launches()
    (_note_triton_launches if target == "triton" else _note_npu_launches)(seen, monkeypatch)
    return seen


def _note_triton_launches(seen, monkeypatch):
    from triton.runtime import KernelInterface  # only now, since the import reads TRITON_INTERPRET

    prepare = KernelInterface.__getitem__

    def noted(kernel, grid):
        def launch(*tensors, **options):
            seen.append(SimpleNamespace(name=kernel.__name__, grid=grid, tensors=tensors, options=options))
            return None if seen.stubbed else prepare(kernel, grid)(*tensors, **options)

        return launch

    monkeypatch.setattr(KernelInterface, "__getitem__", noted)


def _note_npu_launches(seen, monkeypatch):
    call = torch._ops.OpOverload.__call__

    def noted(op, /, *arguments, **options):
        result = call(op, *arguments, **options)
        if op.namespace.startswith("softmax_codegen_"):  # a binding's
            seen.append(SimpleNamespace(name=op.__name__, tensors=list(filter(torch.is_tensor, arguments))))
        return result

    monkeypatch.setattr(torch._ops.OpOverload, "__call__", noted)
