import os
import subprocess
import sys

import torch

from benchmarks import gpu
from benchmarks.shapes import ROOT, cases


def test_it_rehearses_on_the_interpreter_with_no_generator():
    script = "import sys; from benchmarks import gpu; gpu.main(); assert 'codegen' not in sys.modules"
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "these figures mean nothing" in done.stdout
    assert all(f"| {case.label} |" in done.stdout for case in cases())
    assert "| 1 |" in done.stdout and "| 2 |" in done.stdout


def test_its_check_takes_no_wrong_result():
    x = torch.randn(2, 50000).half()
    right = torch.softmax(x.float(), 1).half()
    assert gpu.is_right(x, right)
    assert not any(gpu.is_right(x, wrong) for wrong in (0 * right, 1.01 * right, right * torch.nan))


def test_each_target_is_judged():
    def misses(reads, **seconds):
        times = {"ours": 1, "copy": 0.9, "torch.softmax": 3, "torch.compile": 1} | {
            k.replace("_", "."): v for k, v in seconds.items()
        }
        return [bool(missed) for _, missed in gpu.verdicts([gpu.Timing(cases()[0], 10**8, reads, times)])]

    assert misses(1) == misses(2, copy=0.6) == [False] * 5
    assert misses(1, torch_softmax=0.9) == [True, False, True, False, False]
    assert misses(1, torch_compile=0.9, copy=0.8) == [False, True, False, True, False]
    assert misses(2, copy=0.5) == [False, False, False, False, True]
