"""The GPU benchmark: its checks and verdicts, and a rehearsal on the interpreter."""

import os
import subprocess
import sys
from functools import partial

import pytest
import torch

from benchmarks import gpu, gpu_checks
from benchmarks.gpu_cases import GpuCase
from benchmarks.gpu_shared import timing
from benchmarks.shapes import ROOT


def rehearse(name, *arguments, path=""):
    script = f"import sys; from benchmarks.{name} import main; main(); assert 'codegen' not in sys.modules"
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join([str(path), *sys.path])}
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.full
def test_it_rehearses_with_no_generator_and_survives_a_broken_rival(tmp_path):
    (tmp_path / "flag_gems.py").write_text("raise RuntimeError('no such vendor')")
    suites, labels = ("auto", "log_prob", "attention"), ("931", "transposed, dim 0", "1048576", "197, 197")
    done = rehearse("gpu", "--suites", *suites, "--only", *labels, path=tmp_path)
    assert "these figures mean nothing" in done.stdout and f"torch {torch.__version__}, triton" in done.stdout
    for name, rows in {"forward": 4, "backward": 3, "forward and backward": 1}.items():
        assert done.stdout.count(f"| {name} | graph |") == done.stdout.count(f"| {name} | eager |") == rows
    assert "| failed |" in done.stdout and "FlagGems failed with RuntimeError: no such vendor" in done.stderr


def test_the_python_time_needs_no_generator():
    assert "| one launch |" in rehearse("gpu_python", "--rounds", "1").stdout


def test_its_checks_take_no_wrong_result():
    x, dy = torch.randn(2, 2, 50000).half()
    right = torch.softmax(x.float(), 1).half()
    is_right = partial(gpu_checks.is_right_softmax, want=torch.softmax(x.double(), 1))
    assert is_right(right) and not any(map(is_right, (0 * right, 1.01 * right, right * torch.nan)))
    dx = torch._softmax_backward_data(dy.float(), right.float(), 1, torch.float32).half()
    is_right = partial(gpu_checks.is_right_softmax_gradient, dy=dy, y=right, dim=1)
    assert is_right(dx) and not any(map(is_right, (0 * dx, 1.01 * dx, dy * right)))
    is_right = partial(gpu_checks.is_right_fused_gradient, want=dy.double())
    assert is_right(dy) and not any(map(is_right, (0 * dy, 1.01 * dy, dy * torch.nan)))
    sums = x.double().logsumexp(1)
    assert gpu_checks.are_right_statistics((sums.float(),), (sums,))
    assert not any(gpu_checks.are_right_statistics((sums, wrong), (sums, sums)) for wrong in (sums + 0.01, sums / 0))


def test_our_own_failure_is_not_survived():
    with pytest.raises(ZeroDivisionError):
        gpu.time_call("label", "ours", lambda: 1 / 0, {"once": lambda call: call()})


def test_each_target_is_judged_beyond_the_noise():
    large = GpuCase((1, 19, 2097152), "fp32")

    def misses(reads, noise=0, **seconds):
        seconds = {"ours": 1, "copy": 0.9, "torch": 3, "torch_compile": 1} | seconds
        times = {name.replace("_", "."): timing.Time(value, noise) for name, value in seconds.items() if value}
        return [bool(missed) for _, missed in gpu.verdicts([gpu.Timing(large, reads, times)], True)]

    assert misses(1) == misses(2, copy=0.6) == misses(1, torch_compile=0.99) == [False] * 4
    assert misses(1, torch=0.9) == [True, False, True, False]
    assert misses(1, torch_compile=0.9, copy=0.8) == [False, True, False, True]
    assert misses(1, noise=0.1, torch_compile=0.9, copy=0.8) == [False] * 4
    assert misses(2, copy=0.5) == [False, False, False, True]
    assert misses(1, torch_compile=None)[1]
