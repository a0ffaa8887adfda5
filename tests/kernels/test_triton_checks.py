"""`verify`'s checks reach all of a Triton module, catch edits to it, and end in good time."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, SPECS, command, error_of, program, spec_of, succeed

from codegen.arrays import Shape
from codegen.errors import KernelFault, Trouble
from codegen.execute import triton as execute
from codegen.generation import generate_target
from codegen.verify.triton import checks

ADJUST = "adjust: {from: [lowest, -inf], to: lowest}"
COVERED = {
    "auto": "dtypes: [fp16, {input: fp16, output: fp32}]\nautograd: true",
    "online": f"op: log_softmax\nalgorithm: online\nchunk: {{a0: 16}}\ndtypes: [fp32, bf16]\n{ADJUST}",
    "adjust_softmax_res": f"op: adjust_softmax_res\ndtypes: [fp32, fp16]\n{ADJUST}",
    "recompute": "algorithm: recompute\nlayout: AR\ndtypes: fp32",
    "full_load": "algorithm: full_load\ndtypes: fp32",
    "full_load with a backward": f"algorithm: full_load\ndtypes: fp32\nautograd: true\n{ADJUST}",
    "log_prob": "op: log_prob\ndtypes: fp32\nentropy: true\nscale: true\nautograd: true",
    "cross_entropy": "op: cross_entropy\ndtypes: bf16\nautograd: true",
    "logsumexp": "op: logsumexp\ndtypes: fp16\nautograd: true",
    "attention": (SPECS / "attention.yaml").read_text(),
}


@pytest.mark.parametrize(
    "name", [name if name == "auto" else pytest.param(name, marks=pytest.mark.full) for name in COVERED]
)
def test_every_line_and_branch_is_reached_and_every_loop_repeats(name):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    script = Path(__file__).with_name("triton_coverage.py")
    report = json.loads(succeed(sys.executable, script, COVERED[name], env=environment))
    print(report)
    assert report["missed"] == [] and report["branches"] and report["loops"]


def edited(old, new):
    spec = spec_of(dtypes="fp32", autograd=True)
    ((name, text),) = generate_target(spec, "triton").items()
    assert old in text
    return execute.TritonProgram(spec, {name: text.replace(old, new, 1)})


MERGE_LOOP = "chunk_index = end\n    while chunk_index > first:\n        chunk_index -= "
PARTIAL_SUM = "dy_sum += _sum(dy_values * y_values)\n        chunk_index += 1\n    this_part"
POINTERS = "pointers = view.start + chunk.first * view.stride"
# What an edit replaces, with what, the name of a check that must catch it, and what that says.
EDITS = {
    "no rescale": ("old_sum * _exp(old_max - new_max)", "old_sum", "small tiles", "wrong-value"),
    "the merge skips chunks": (MERGE_LOOP + "1", MERGE_LOOP + "2", "small tiles: one row", "wrong-value|stray"),
    "the partial backward keeps one chunk": (PARTIAL_SUM, PARTIAL_SUM.replace("+=", "=", 1), "one row", "wrong-value"),
    "dy's strides are ignored": ("dy.stride()", "y.stride()", "gradient, view: transposed", "wrong-value"),
    "the alignment ignores a stride": ("self.r, self.stride_a1,", "self.r,", "padded rows", "wrong-value"),
    "a false hint": (
        POINTERS,
        POINTERS.replace("view.start", "tl.multiple_of(view.start, [16, 16])"),
        "padded",
        "misal",
    ),
    "abs(dim)": ("return run(x, dim % rank", "return run(x, abs(dim)", "dim -1", "wrong-value"),
    "a 32-bit slab index": ("tiles_along_a0).to(tl.int64) * BLOCK_A1", "tiles_along_a0) * BLOCK_A1", "far", "stray"),
    "a 32-bit position": (
        "first = tl.cast(chunk_index, tl.int64)",
        "first = tl.cast(chunk_index, tl.int32)",
        "2^31",
        "stray|offsets",
    ),
    "a load with no mask": (
        "tl.load(pointers, mask=chunk.inside, other=padding)",
        "tl.load(pointers)",
        "vector",
        "stray",
    ),
    "the ends are not written": ("_store(y, ends, _exp(x_ends - x_max) * normaliser)", "pass", "unaligned", "got nan"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_caught(name):
    old, new, case, finding = EDITS[name]
    with pytest.raises(KernelFault, match=finding):
        for check in checks(edited(old, new)):
            if case in check.name:
                check.run()


def test_a_kernel_that_never_ends_fails(monkeypatch):
    kernel = edited("chunk_index += 1", "chunk_index += 0")
    kernel.where()
    monkeypatch.setattr(execute, "SECONDS", 2)
    with pytest.raises(KernelFault, match=r"\[hang\]"):
        next(check for check in checks(kernel) if check.name == "small tiles: longer rows").run()


@pytest.mark.parametrize("chunk", ["{a0: 1}", "{r: 1}", "{r: 1, a0: 1}"])
def test_tiny_chunks_leave_out_the_cases_that_they_make_slow(chunk):
    usual, tiny = (
        list(checks(program(spec_of(algorithm="online", dtypes="fp16", chunk=text), "triton")))
        for text in (None, chunk)
    )
    assert "template example" not in [check.name for check in tiny] and len(tiny) > len(usual) / 2
    assert sum(check.cost for check in tiny) < 2 * sum(check.cost for check in usual)


@pytest.mark.full
def test_a_long_online_sum_does_not_drift():
    kernel = program(spec_of(algorithm="online", dtypes="fp32", chunk="{r: 1}"), "triton")
    x = np.zeros((1, 2500, 64), np.float32)
    x[0, 0] = np.linspace(8, 18, 64)
    assert error_of(kernel, kernel.spec.dtypes[0], x).passed


@pytest.mark.full
def test_a_compiler_that_crashes_is_no_failed_kernel():
    for crash in ["os.abort()", "subprocess.run('false', check=True)"]:
        hook = f"import os, subprocess\ntriton.knobs.runtime.jit_cache_hook = lambda **_: {crash}\n"
        kernel = edited("_overrides = []", hook + "_overrides = []")
        try:
            with pytest.raises(Trouble, match="compiler failed"):
                kernel.compile(kernel.spec.dtypes[0], Shape(2, 3, 4))
        finally:
            execute._COMPILER.stop()  # it has the hook


@pytest.mark.full
def test_damaged_caches_stop_nothing(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "TRITON_CACHE_DIR": str(tmp_path / "file" / "triton")}
    words = "explain", SPECS / "ar_full_load_fp32.yaml", "--shape", "2,3", "--target", "triton", "--json"
    first = command(*words, env=environment)
    assert first.returncode == 0, first.stderr
    kept = [path for path in tmp_path.rglob("*") if path.suffix in (".py", ".json")]
    for path in kept:
        path.write_text("damaged(")
    assert kept and command(*words, env=environment).stdout == first.stdout


def test_ctrl_c_stops_a_kernel_that_is_running(tmp_path):
    (tmp_path / "triton").mkdir()
    stuck = f"import os\nopen({str(tmp_path / 'pids')!r}, 'a').write(f'{{os.getpid()}} ')\nwhile True: pass\n"
    (tmp_path / "triton" / "softmax_ara_online.py").write_text(stuck)
    words = ["verify", SPECS / "ara_online_fp16.yaml", "--target", "triton", "--sources", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "codegen", *words], cwd=ROOT, stderr=subprocess.PIPE) as verify:
        while verify.poll() is None and not ((tmp_path / "pids").exists() and (tmp_path / "pids").read_text()):
            time.sleep(0.1)
        verify.send_signal(signal.SIGINT)
        assert b"Traceback" not in verify.communicate(timeout=10)[1] and verify.returncode == 130
    assert not any(Path("/proc", pid).exists() for pid in (tmp_path / "pids").read_text().split())


@pytest.mark.full
def test_a_module_with_more_pairs_than_the_spec_passes():
    files = generate_target(spec_of(autograd=True), "triton")
    for check in checks(execute.TritonProgram(spec_of(dtypes="fp16", autograd=True), files)):
        if check.shape == Shape(2, 3, 5):  # those of how it behaves in PyTorch
            check.run()
