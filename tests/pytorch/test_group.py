"""log_prob with `group`. ranks.py has the cases."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_ranks(target, device, mode, tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", Path(__file__).with_name("ranks.py"), target, device, mode, tmp_path / "store"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_unequal_shards_give_what_the_whole_vocabulary_does(target, load, device, tmp_path):
    load("log_prob")  # so that the ranks find it built
    run_ranks(target, device, "eager", tmp_path)


@pytest.mark.full
def test_torch_compile_traces_a_group_whole(target, load, device, tmp_path):
    load("log_prob")
    run_ranks(target, device, "compiled", tmp_path)
