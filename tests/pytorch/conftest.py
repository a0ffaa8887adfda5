"""One suite for both modules. A test that takes `load`, `device` or `launches` runs once for each target.

With a GPU it tests only Triton, and needs only torch, triton and generated/. Elsewhere Triton runs on its interpreter,
and the NPU package comes from `codegen.torch_module`.
"""

import importlib.util
import os
import sys
from contextlib import suppress
from functools import cache, partial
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


@pytest.fixture(scope="session", autouse=True)
def _quick_interpreter():
    """Halves the interpreter's time, where the generator is installed."""
    if not torch.cuda.is_available():
        with suppress(ImportError):
            importlib.import_module("codegen.execute.triton.quick").make_quick()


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
    from triton.runtime import JITFunction, interpreter  # only now, since the import reads TRITON_INTERPRET

    kind = JITFunction if torch.cuda.is_available() else interpreter.InterpretedFunction
    prepare = kind.__getitem__

    def noted(kernel, grid):
        def launch(*tensors, **options):
            seen.append(SimpleNamespace(name=kernel.fn.__name__, grid=grid, tensors=tensors, options=options))
            return None if seen.stubbed else prepare(kernel, grid)(*tensors, **options)

        return launch

    monkeypatch.setattr(kind, "__getitem__", noted)


def _note_npu_launches(seen, monkeypatch):
    call = torch._ops.OpOverload.__call__

    def noted(op, /, *arguments, **options):
        result = call(op, *arguments, **options)
        if op.namespace.startswith("softmax_codegen_"):  # a binding's
            seen.append(SimpleNamespace(name=op.__name__, tensors=list(filter(torch.is_tensor, arguments))))
        return result

    monkeypatch.setattr(torch._ops.OpOverload, "__call__", noted)


@pytest.fixture
def build(target, tmp_path):
    """Imports the module of a spec that is not shipped, from its keys. Only this needs the generator."""
    codegen = pytest.importorskip("codegen")

    def built(**keys):
        keys |= {"targets": target, "torch_npu": target != "triton"}
        (path := tmp_path / "spec.yaml").write_text("".join(f"{key}: {value}\n" for key, value in keys.items()))
        return codegen.torch_module(codegen.load_spec(path))

    return built


@pytest.fixture
def lowered(monkeypatch):
    """Sets constants of a Triton module for one test, so that small tensors take the plans of large ones."""
    plans = []

    def lower(module, **constants):
        for name, value in constants.items():
            monkeypatch.setattr(module, name, value)
        plans.extend([module._forward_plan, module._backward_plan])
        for plan in plans:
            plan.cache_clear()

    yield lower
    for plan in plans:
        plan.cache_clear()


@pytest.fixture
def reads(monkeypatch):
    """How often kernels have loaded each element of a contiguous tensor, since this was last asked."""
    if torch.cuda.is_available():
        pytest.skip("only the interpreter shows each load")
    from triton.runtime.interpreter import InterpreterBuilder

    addresses, load = [], InterpreterBuilder.create_masked_load

    def noted(builder, pointers, mask, *rest):
        addresses.append(torch.from_numpy(pointers.data[mask.data].astype("int64")))
        return load(builder, pointers, mask, *rest)

    def counts(tensor):
        places = (torch.cat(addresses) - tensor.data_ptr()) // tensor.element_size()
        addresses.clear()
        return places[(places >= 0) & (places < tensor.numel())].bincount(minlength=tensor.numel()).view(tensor.shape)

    monkeypatch.setattr(InterpreterBuilder, "create_masked_load", noted)
    return counts


@pytest.fixture
def opcheck(target):
    """PyTorch's check of an op. The part that looks at autograd's registration knows no NPU."""
    parts = ["test_schema", "test_faketensor", "test_aot_dispatch_dynamic"]
    return torch.library.opcheck if target == "triton" else partial(torch.library.opcheck, test_utils=parts)
