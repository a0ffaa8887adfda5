"""The GPU benchmark: its check, and a rehearsal on the interpreter."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

pytest.importorskip("codegen.spec")  # the other tests here need only torch and triton

from support import ROOT, succeed

from benchmarks import gpu, gpu_calls, gpu_checks
from benchmarks.gpu_cases import GpuCase
from benchmarks.shapes import spec_named
from codegen.bench import workloads


def rehearse(name, *arguments, path="", interpret="1"):
    environment = os.environ | {"TRITON_INTERPRET": interpret, "PYTHONPATH": os.pathsep.join([str(path), *sys.path])}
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
def test_it_rehearses_the_linear_functions():
    shown = rehearse("gpu", "--suites", "linear_cross_entropy", "linear_log_prob", "--only", "50257")
    assert shown.count("| forward and backward | eager |") == 2 and "failed" not in shown


@pytest.mark.full
def test_the_python_time_is_printed():
    assert "| `cross_entropy` with its backward |" in rehearse("gpu_python", "--rounds", "1", interpret="0")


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


def test_the_check_of_a_linear_function_takes_no_wrong_result_and_no_wrong_gradient():
    head = workloads.linear_head(4, 16, torch.float32, "cpu")

    def fault(spoil):
        return gpu_checks.linear_fault(lambda h, w: (spoil(h @ w.T),), lambda h, w: (h @ w.T,), head)

    assert fault(lambda y: y) is None
    assert fault(lambda y: y + 0.01).startswith("a result") and fault(lambda y: y * torch.nan).startswith("a result")
    assert fault(lambda y: y + 0.01 * (y - y.detach())).startswith("the gradient of hidden")


@pytest.mark.triton
def test_a_loss_gets_the_gradient_1():
    assert gpu_calls.Contest("cross_entropy", GpuCase((2, 8), "fp32")).gradients[0].item() == 1


@pytest.mark.triton
@pytest.mark.skipif(not gpu_calls.HAS_CHUNKED_LOSS, reason="this torch has no chunked loss")
def test_the_rivals_of_the_linear_loss_compute_what_we_do():
    contest = gpu_calls.LinearContest("linear_cross_entropy", GpuCase((2, 40), "fp32"))
    calls = contest.calls(*contest.passes)
    for rival in ("torch", "torch chunked"):
        torch.testing.assert_close(calls[rival]()(), calls["ours"]()())


def test_a_rivals_failure_is_named_and_our_own_is_not_survived(capsys, monkeypatch):
    monkeypatch.setattr(gpu, "REHEARSAL", True)
    timers = {"graph": lambda call: 1 / 0, "eager": lambda call: call()}
    for prepare in (lambda: 1 / 0, lambda: lambda: 1 / 0):
        assert gpu.measure("label", "Liger", prepare, timers) == ({"graph": None, "eager": None}, None)
        assert "Liger failed with ZeroDivisionError: division by zero" in capsys.readouterr().err
        with pytest.raises(ZeroDivisionError):
            gpu.measure("label", "ours", prepare, timers)
    assert gpu.measure("label", "Liger", lambda: lambda: 7, timers)[0] == {"graph": None, "eager": 7}


def test_a_tensor_that_does_not_fit_is_left_out(capsys, monkeypatch):
    monkeypatch.setattr(gpu, "contest_of", mock.Mock(side_effect=torch.OutOfMemoryError("no room")))
    assert gpu._table("auto", [GpuCase((2, 8), "fp32")] * 2, {})
    assert capsys.readouterr().err.count("no room") == 2
