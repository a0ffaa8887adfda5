"""The GPU benchmark: its check, and a rehearsal on the interpreter."""

import os
import sys
from types import SimpleNamespace

import pytest
import torch

pytest.importorskip("codegen.spec")  # the other tests here need only torch and triton

from support import ROOT, succeed

from benchmarks import gpu, gpu_checks
from benchmarks.shapes import spec_named


def rehearse(name, *arguments, path=""):
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join([str(path), *sys.path])}
    return succeed(sys.executable, "-m", f"benchmarks.{name}", *arguments, cwd=ROOT, env=environment)


@pytest.mark.full
def test_it_rehearses_and_survives_a_broken_rival(tmp_path):
    (tmp_path / "flag_gems.py").write_text("raise RuntimeError('no such vendor')")
    suites, labels = ("auto", "log_prob", "attention"), ("931", "transposed, dim 0", "1048576", "197, 197")
    shown = rehearse("gpu", "--suites", *suites, "--only", *labels, path=tmp_path)
    assert "these figures mean nothing" in shown and f"torch {torch.__version__}, triton" in shown
    for name, rows in {"forward": 4, "backward": 3, "forward and backward": 1}.items():
        assert shown.count(f"| {name} | graph |") == shown.count(f"| {name} | eager |") == rows
    assert "| failed |" in shown


@pytest.mark.full
def test_the_python_time_is_printed():
    assert "| one launch |" in rehearse("gpu_python", "--rounds", "1")


@pytest.mark.triton
@pytest.mark.parametrize(("stem", "dim"), [("auto", 1), ("attention", 2), ("cross_entropy", 1)])
def test_its_check_takes_no_wrong_result_and_no_wrong_gradient(load, device, stem, dim):
    spec, x = spec_named(stem), torch.randn(35, 6, 7, device=device)
    right, pair = getattr(load(stem), spec.op), next(pair for pair in spec.dtypes if pair.suffix == "fp32")

    def passes(spoil):
        module = SimpleNamespace(**{spec.op: lambda *arguments, **keywords: spoil(right(*arguments, **keywords))})
        return gpu_checks.compare(module, spec, pair, x, dim).passed

    assert passes(lambda y: y)
    assert not passes(lambda y: torch.cat([y[:-1], y[-1:] + 0.001 * y[-1:].detach()]))
    assert not passes(lambda y: y + 0.001 * (y - y.detach()))


def test_a_rivals_failure_is_named_and_our_own_is_not_survived(capsys):
    timers = {"once": lambda call: call()}
    assert gpu.time_call("label", "Liger", lambda: 1 / 0, timers) == {}
    assert "Liger failed with ZeroDivisionError: division by zero" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        gpu.time_call("label", "ours", lambda: 1 / 0, timers)
