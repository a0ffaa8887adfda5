"""The ways to a module in a new process: pip builds an Ascend folder, or `torch_module` builds any target."""

import os
import shutil
import sys
from importlib import metadata

import pytest
import real_binding
from support import ROOT, command, succeed

from codegen import model
from codegen.execute.pytorch.npu_build import stand_in

SPEC = "name: mine\nlayout: AR\nalgorithm: full_load\ndtypes: fp32\ntargets: ascend910b\ntorch_npu: true\n"
USER = """
import sys, torch, mine_npu
x = torch.randn(3, 5, 4)
for dim in range(3):
    torch.testing.assert_close(mine_npu.softmax(x.npu()[1:], dim).cpu(), x[1:].softmax(dim))
assert "codegen" not in sys.modules
print(mine_npu.__file__)
"""


@pytest.fixture(scope="module")
def real_torch_npu(tmp_path_factory):
    version = metadata.version("torch").partition("+")[0]
    return real_binding.unzipped(version, tmp_path_factory.mktemp("real"))


def installed_and_run(folder, torch_npu, *options):
    """Builds a wheel with the package `torch_npu` that is in that folder, installs it, and calls it."""
    (folder / "a.yaml").write_text(SPEC)
    assert command(folder / "a.yaml", "--out", folder / "with space").returncode == 0
    pip, prefixes = [sys.executable, "-m", "pip"], f"{model.FOLDER / 'cmake'}{os.pathsep}{torch_npu}"
    environment = os.environ | {"CMAKE_PREFIX_PATH": prefixes, "SKBUILD_CMAKE_BUILD_TYPE": "None"}  # which is quickest
    succeed(*pip, "wheel", *options, folder / "with space/a/ascend910b", cwd=folder, env=environment)
    shutil.rmtree(folder / "with space")
    succeed(*pip, "install", "--no-index", "--target", folder / "site", *folder.glob("mine_npu-*.whl"))
    environment = os.environ | {"PYTHONPATH": f"{folder / 'site'}{os.pathsep}{stand_in()}"}
    assert succeed(sys.executable, "-c", USER, cwd=folder, env=environment).startswith(str(folder / "site"))


@pytest.mark.full
def test_a_wheel_built_with_the_real_headers_runs(real_torch_npu, tmp_path):
    mixed = tmp_path / "mixed/torch_npu"
    mixed.mkdir(parents=True)
    (mixed / "include").symlink_to(real_torch_npu / "include")
    (mixed / "lib").symlink_to(stand_in() / "torch_npu/lib")
    (mixed / "version.py").symlink_to(real_torch_npu / "version.py")
    installed_and_run(tmp_path, mixed.parent, "--no-build-isolation")


@pytest.mark.full
def test_plain_pip_builds_it_against_the_stand_in(tmp_path):
    installed_and_run(tmp_path, succeed(sys.executable, "-m", "codegen.stand_in", cwd=ROOT).strip())


def test_the_binding_and_the_demo_compile_against_the_real_headers(real_torch_npu, tmp_path):
    check = ["g++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-isystem", real_torch_npu / "include"]
    succeed(*check, "-std=c++17", ROOT / "generated/log_prob/ascend950/host/demo.cpp")
    assert real_binding.check(sys.executable, real_torch_npu, tmp_path)


@pytest.mark.parametrize("old", ["torch", "torch_npu"])
def test_a_torch_that_is_too_old_is_refused_by_name(old, tmp_path):
    for name, library in [("torch", "libtorch_cpu.so"), ("torch_npu", "libtorch_npu.so")]:
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "lib" / library).touch()
        (tmp_path / name / "version.py").write_text(f"__version__ = '{'2.7.1.post4' if name == old else '2.10.0'}'\n")
    with pytest.raises(SystemExit, match=rf"(?s)2\.8 or later.*/{old}\s+is\s+2\.7"):
        real_binding.check(sys.executable, tmp_path / "torch_npu", tmp_path / "build")


TWO_PACKAGES = """
import ctypes, importlib.util, sys, torch, torch_npu
softmaxes = []
for folder in sys.argv[1:]:
    ctypes.CDLL(f"{folder}/libkernels.so", ctypes.RTLD_GLOBAL)  # so that each sees the symbols of those before it
    found = importlib.util.spec_from_file_location(folder, f"{folder}/__init__.py")
    found.loader.exec_module(module := importlib.util.module_from_spec(found))
    softmaxes.append(module.softmax)
for softmax in softmaxes:
    print(softmax(torch.full((1, 2), -torch.inf, device="npu"), 1)[0, 0].item())
"""


@pytest.mark.full
def test_packages_with_one_entry_name_keep_their_own_kernels(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(stand_in()), "CMAKE_PREFIX_PATH": str(model.FOLDER / "cmake")}
    for to, target in [(2, "ascend950"), (3, "ascend910b")]:
        (tmp_path / f"{to}.yaml").write_text(SPEC.replace("ascend910b", target) + f"adjust: {{from: -inf, to: {to}}}")
        assert command(tmp_path / f"{to}.yaml", "--out", tmp_path).returncode == 0
        folder = tmp_path / f"{to}/{target}/pytorch"
        succeed("cmake", "-S", folder, "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", env=environment)
        succeed("cmake", "--build", folder)
    shown = succeed(sys.executable, "-c", TWO_PACKAGES, *sorted(tmp_path.glob("*/*/pytorch")), env=environment)
    assert shown.split() == ["2.0", "3.0"]


WITH_CANN = """
import codegen, torch, torch_npu
del torch_npu.IS_STAND_IN
module = codegen.torch_module(codegen.load_spec("a.yaml"))
assert module.softmax(torch.zeros(2, device="npu"), 0).tolist() == [0.5, 0.5]
"""


@pytest.mark.full
def test_torch_module_builds_with_cmake_where_torch_npu_is_installed(tmp_path):
    (tmp_path / "a.yaml").write_text(SPEC)
    paths = {"PYTHONPATH": f"{ROOT}{os.pathsep}{stand_in()}", "XDG_CACHE_HOME": str(tmp_path)}
    environment = os.environ | paths | {"CMAKE_PREFIX_PATH": str(model.FOLDER / "cmake")}
    succeed(sys.executable, "-c", WITH_CANN, cwd=tmp_path, env=environment)
    assert list(tmp_path.rglob("libkernels.so")) and not list(tmp_path.rglob("binding.o"))


TRITON = """
import codegen, torch
spec = codegen.load_spec("specs/ara_online_fp32.yaml")
module, device = codegen.torch_module(spec, target="triton"), "cuda" if torch.cuda.is_available() else "cpu"
assert module.softmax(torch.zeros(2, device=device), 0).tolist() == [0.5, 0.5]
assert codegen.torch_module(spec, "triton") is module
"""


@pytest.mark.full
def test_torch_module_of_triton_needs_no_gpu_and_no_setting():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    succeed(sys.executable, "-c", TRITON, cwd=ROOT, env=environment)
