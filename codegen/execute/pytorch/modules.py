"""A spec in, an imported module for PyTorch out."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from threading import RLock
from types import ModuleType

from codegen import disk, header
from codegen.arguments.choose import choose_target
from codegen.chips import CHIPS, Chip
from codegen.errors import CodegenError, InputError
from codegen.execute import cache
from codegen.execute.pytorch import npu_build
from codegen.execute.triton.in_process import interpret
from codegen.generation import generate_target
from codegen.loading import check_is_spec
from codegen.spec import Spec
from codegen.targets.ascend import names

_IMPORTING = RLock()  # a module is in sys.modules before it is whole, and so are torch's ops and devices


def torch_module(spec: Spec, target: str | None = None) -> ModuleType:
    """Builds one target's module, keeps it in the user's cache, and imports it. The default is the first target.

    An Ascend target needs `torch_npu: true`, and takes tensors on the device "npu". Where torch_npu is not installed,
    that device is a stand-in and the kernels run on the CPU model. With no GPU, Triton runs on its interpreter.
    """
    check_is_spec(spec, "torch_module")
    target = choose_target(spec, target)
    if target != "triton" and not spec.torch_npu:
        raise InputError(f"{spec.source} has no package for PyTorch on {target}; add `torch_npu: true` to it")
    files = generate_target(spec, target)
    with _IMPORTING:
        return _triton_module(spec, files) if target == "triton" else npu_module(spec, CHIPS[target], files)


def npu_module(spec: Spec, chip: Chip, files: Mapping[str, str]) -> ModuleType:
    """The package of an Ascend folder with these files."""
    torch = _needed("torch")
    has_cann = importlib.util.find_spec("torch_npu") and not hasattr(_needed("torch_npu"), "IS_STAND_IN")
    library = npu_build.with_cann(files) if has_cann else npu_build.on_the_model(files, chip)
    if "torch_npu" not in sys.modules:
        if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
            raise CodegenError(f"PyTorch has room for one added device, and `{taken}` has taken it in this process")
        _imported("torch_npu", npu_build.stand_in() / "torch_npu/__init__.py")
    disk.place(library.parent, {"module.py": header.without(files["pytorch/__init__.py"])})
    return _imported(f"{names.package(spec)}_{library.parent.stem}", library.with_name("module.py"))


def _triton_module(spec: Spec, files: Mapping[str, str]) -> ModuleType:
    if not _needed("torch").cuda.is_available() and importlib.util.find_spec("triton"):
        interpret()
    _needed("triton")
    path = cache.stored(f"{spec.name}.py", files[f"{spec.name}.py"])
    return _imported(f"{spec.name}_{path.parent.stem}", path)


def _needed(package: str) -> ModuleType:
    if not importlib.util.find_spec(package):
        raise CodegenError(f"torch_module needs {package}; install it with `pip install {package}`")
    return importlib.import_module(package)


def _imported(name: str, path: Path) -> ModuleType:
    """torch.compile finds a module by its name, so the name stays in sys.modules."""
    if name not in sys.modules:
        found = importlib.util.spec_from_file_location(name, path)
        assert found and found.loader
        sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            found.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
