"""Compiles the binding against a real torch_npu: `python tests/npu/real_binding.py PYTHON TORCH_NPU_VERSION`.

PYTHON must have the torch of that release. The generated CMakeLists.txt chooses the headers and the C++ standard.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from codegen import model
from codegen.execute import cache

PROJECT = Path(__file__).resolve().parents[2] / "generated/log_prob/ascend950/pytorch"


def run(*words):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # which has cmake
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=os.environ | {"PATH": path})
    if done.returncode != 0:
        raise SystemExit(done.stdout[-3000:] + done.stderr[-6000:])
    return done.stdout


def unzipped(version, folder):
    """Its headers and its library. It is not installed, because without CANN it makes `import torch` fail."""
    wanted = [f"torch_npu=={version}", "--no-deps", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]

    def download(path):
        run(sys.executable, "-m", "pip", "download", *wanted, "--dest", path.parent)
        next(path.parent.glob("*.whl")).rename(path)

    with zipfile.ZipFile(cache.kept(repr(wanted), "torch_npu.zip", download)) as wheel:
        parts = ("torch_npu/include/", "torch_npu/lib/libtorch_npu.so", "torch_npu/version.py")
        wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(parts)])
    return folder / "torch_npu"


def symbols(*arguments):
    return set(run("nm", "--format=just-symbols", *arguments).split())


def check(python, torch_npu, build):
    """Returns the symbols that the binding takes from torch_npu."""
    options = [f"-DCMAKE_PREFIX_PATH={model.FOLDER / 'cmake'};{torch_npu.parent}", f"-DPython_EXECUTABLE={python}"]
    run("cmake", "-S", PROJECT, "-B", build, *options, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    run("cmake", "--build", build, "--target", "binding")
    undefined = symbols("--undefined-only", next(build.rglob("binding.cpp.o")))
    needed = {name for name in undefined if "_npu" in name}
    if missing := needed - symbols("--dynamic", "--defined-only", torch_npu / "lib/libtorch_npu.so"):
        raise SystemExit(f"{torch_npu} does not export {', '.join(sorted(missing))}")
    if not any("RunOpApi" in name for name in needed):
        raise SystemExit("the binding does not use torch_npu's task queue")
    return needed


if __name__ == "__main__":
    python, version = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        needed = check(os.path.abspath(python), unzipped(version, Path(folder)), Path(folder, "build"))
    print(f"torch_npu {version}: binding.cpp compiles, and the {len(needed)} symbols that it needs are exported")
