"""Installed copies generate and run outside the checkout."""

import shutil
import site
import sys

import numpy as np
import pytest
from support import ROOT, SPECS, snapshot, succeed

SHIPPED = ["codegen", "templates", "pyproject.toml", "README.md", ".gitignore"]


def wheel(source):
    succeed(sys.executable, "-m", "build", "--no-isolation", source)  # the wheel is built from the sdist
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"],
    ):
        succeed("git", *words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, pytest.param(git_url, marks=pytest.mark.full)])
def test_an_install_generates_and_runs(package, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    succeed(sys.executable, "-m", "venv", "--without-pip", venv)
    # The dependencies are borrowed. A .pth file's folders are not searched for further ones, so the checkout is not.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    install = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package(source)]
    succeed(venv / "bin/python", *install, cwd=tmp_path)
    shutil.rmtree(source)

    assert str(venv) in succeed(venv / "bin/python", "-m", "codegen.model", cwd=tmp_path)
    program, spec = venv / "bin/softmax-codegen", SPECS / "ara_online_fp16.yaml"
    succeed(program, spec, cwd=tmp_path)
    assert snapshot(tmp_path / "generated/ara_online_fp16/ascend950") == snapshot(
        ROOT / "generated/ara_online_fp16/ascend950"
    )
    np.save(tmp_path / "x.npy", np.zeros((1, 4)))
    for target in ("ascend950", "triton"):
        succeed(program, "run", spec, "--target", target, "--input", "x.npy", "--output", f"{target}.npy", cwd=tmp_path)
        assert np.load(tmp_path / f"{target}.npy").tolist() == [[0.25] * 4]
