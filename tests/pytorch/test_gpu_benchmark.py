import os
import subprocess
import sys

import pytest
import torch

from benchmarks import gpu
from benchmarks.gpu_cases import gpu_cases
from benchmarks.gpu_timing import Time
from benchmarks.shapes import ROOT


def rehearse(name, *arguments, path=""):
    script = f"import sys; from benchmarks.{name} import main; main(); assert 'codegen' not in sys.modules"
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join([str(path), *sys.path])}
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_it_rehearses_with_no_generator_and_survives_a_broken_rival(tmp_path):
    (tmp_path / "flag_gems.py").write_text("raise RuntimeError('no such vendor')")
    done = rehearse("gpu", "--only", "2049", "931", "150, 128", "transposed", "32000", path=tmp_path)
    assert "these figures mean nothing" in done.stdout and f"torch {torch.__version__}, triton" in done.stdout
    forward, backward = done.stdout.split("## Backward")
    for table in (forward, backward):
        assert table.count("| graph |") == table.count("| eager |") == 7
    assert "| failed |" in forward and "FlagGems failed with RuntimeError: no such vendor" in done.stderr


def test_the_python_time_needs_no_generator():
    assert "| one launch |" in rehearse("gpu_python", "--rounds", "1").stdout


def test_its_checks_take_no_wrong_result():
    x, dy = torch.randn(2, 2, 50000).half()
    right = torch.softmax(x.float(), 1).half()
    assert gpu.is_right(x, right)
    assert not any(gpu.is_right(x, wrong) for wrong in (0 * right, 1.01 * right, right * torch.nan))
    dx = torch._softmax_backward_data(dy.float(), right.float(), 1, torch.float32).half()
    assert gpu.is_right_gradient(dy, right, dx)
    assert not any(gpu.is_right_gradient(dy, right, wrong) for wrong in (0 * dx, 1.01 * dx, dy * right))


def test_our_own_failure_is_not_survived():
    with pytest.raises(ZeroDivisionError):
        gpu.time_calls("label", {"ours": lambda: 1 / 0}, lambda call: call())


def test_each_target_is_judged_beyond_the_noise():
    def misses(reads, noise=0, **seconds):
        seconds = {"ours": 1, "copy": 0.9, "torch": 3, "torch_compile": 1} | seconds
        times = {name.replace("_", "."): Time(value, noise) for name, value in seconds.items() if value}
        return [bool(missed) for _, missed in gpu.verdicts([gpu.Timing(gpu_cases()[0], 10**8, reads, times)], True)]

    assert misses(1) == misses(2, copy=0.6) == misses(1, torch_compile=0.99) == [False] * 5
    assert misses(1, torch=0.9) == [True, False, True, False, False]
    assert misses(1, torch_compile=0.9, copy=0.8) == [False, True, False, True, False]
    assert misses(1, noise=0.1, torch_compile=0.9, copy=0.8) == [False] * 5
    assert misses(2, copy=0.5) == [False, False, False, False, True]
    assert misses(1, torch_compile=None)[1]
