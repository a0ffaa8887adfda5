"""The ways to a module in a new process: pip builds an Ascend folder, or `torch_module` builds any target."""

import os
import shutil
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, command, succeed

from codegen import model
from codegen.execute import cache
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
    """Its headers and its library. It is not installed, because without CANN it makes `import torch` fail."""
    wanted = ["torch_npu==2.13.0", "--no-deps", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]

    def download(path):
        succeed(sys.executable, "-m", "pip", "download", *wanted, "--dest", path.parent)
        next(path.parent.glob("*.whl")).rename(path)

    folder = tmp_path_factory.mktemp("real")
    with zipfile.ZipFile(cache.kept(repr(wanted), "torch_npu.zip", download)) as wheel:
        parts = ("torch_npu/include/", "torch_npu/lib/libtorch_npu.so")
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(parts)])
    return folder / "torch_npu"


def installed_and_run(folder, torch_npu, *options):
    """Builds a wheel with the package `torch_npu` that is in that folder, and returns the library that it installs."""
    (folder / "a.yaml").write_text(SPEC)
    assert command(folder / "a.yaml", "--out", folder / "with space").returncode == 0
    pip, prefixes = [sys.executable, "-m", "pip"], f"{model.FOLDER / 'cmake'}{os.pathsep}{torch_npu}"
    environment = os.environ | {"CMAKE_PREFIX_PATH": prefixes, "SKBUILD_CMAKE_BUILD_TYPE": "None"}  # which is quickest
    succeed(*pip, "wheel", *options, folder / "with space/a/ascend910b", cwd=folder, env=environment)
    shutil.rmtree(folder / "with space")
    succeed(*pip, "install", "--no-index", "--target", folder / "site", *folder.glob("mine_npu-*.whl"))
    environment = os.environ | {"PYTHONPATH": f"{folder / 'site'}{os.pathsep}{stand_in()}"}
    assert succeed(sys.executable, "-c", USER, cwd=folder, env=environment).startswith(str(folder / "site"))
    return folder / "site/mine_npu/libkernels.so"


def symbols(library, which):
    return set(succeed("nm", "--dynamic", "--format=just-symbols", which, library).split())


@pytest.mark.full
def test_a_wheel_built_with_the_real_headers_runs_and_needs_only_what_torch_npu_exports(real_torch_npu, tmp_path):
    mixed = tmp_path / "mixed/torch_npu"
    mixed.mkdir(parents=True)
    (mixed / "include").symlink_to(real_torch_npu / "include")
    (mixed / "lib").symlink_to(stand_in() / "torch_npu/lib")
    library = installed_and_run(tmp_path, mixed.parent, "--no-build-isolation")
    needed = {name for name in symbols(library, "--undefined-only") if "_npu" in name}
    assert any("RunOpApi" in name for name in needed)
    assert needed <= symbols(real_torch_npu / "lib/libtorch_npu.so", "--defined-only")


@pytest.mark.full
def test_plain_pip_builds_it_against_the_stand_in(tmp_path):
    installed_and_run(tmp_path, succeed(sys.executable, "-m", "codegen.stand_in", cwd=ROOT).strip())


def test_the_binding_and_the_demo_compile_against_the_real_headers(real_torch_npu):
    check = ["g++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-isystem", real_torch_npu / "include"]
    folder, torch = ROOT / "generated/log_prob/ascend950", Path(find_spec("torch").origin).parent
    succeed(*check, "-std=c++17", folder / "host/demo.cpp")
    succeed(*check, "-std=c++20", "-isystem", torch / "include", folder / "pytorch/binding.cpp")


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
