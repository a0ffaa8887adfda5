import os
import subprocess
import sys
from pathlib import Path


def test_unequal_shards_give_what_the_whole_vocabulary_does(target, load, device, tmp_path):
    load("log_prob")  # so that the ranks find it built
    done = subprocess.run(
        [sys.executable, "-B", Path(__file__).with_name("ranks.py"), target, device, tmp_path / "store"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
