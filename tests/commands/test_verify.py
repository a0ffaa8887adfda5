"""`verify` passes the generated sources, and fails them once they are broken."""

import re

import numpy as np
import pytest
from support import ROOT, SPECS, compared, program, shipped, spec_of

import codegen
from codegen.arrays import rounded
from codegen.cli import main
from codegen.dtypes import DType
from codegen.ops.parts import reference_of
from codegen.spec import Pair
from codegen.verify import ascend, results

OUTPUT = ROOT / "generated"


@pytest.fixture
def few_launches(monkeypatch):
    """For tests of the command. Those in tests/kernels run the launches that this leaves out."""
    monkeypatch.setattr(ascend, "GEOMETRY_WORK", 600_000)
    monkeypatch.setattr(ascend, "MOST_WORK", 300_000)


def test_the_main_spec_passes_and_says_what_is_not_checked(capsys, few_launches):
    words = ["--target", "950", "--sources", str(OUTPUT), "--shape", "3,11,2,7", "--shape", "2x9", "--axis", "1"]
    assert main(["verify", str(SPECS / "ara_online_fp16.yaml"), *words]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ["Passed: ", "masked first chunk", "launcher", "1 ulp", "No NPU ran it"])
    assert "[3, 11, 14]" in shown and "--shape [2, 9]" in shown
    assert not re.search(r"\b1\.00\b|prove", shown, re.IGNORECASE)


def test_a_triton_module_is_run_and_compiled(capsys):
    assert main(["verify", str(SPECS / "adjust_softmax_res.yaml"), "--target", "triton", "--shape", "5,37"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ["Passed: ", "every row matches", "registers", "--shape [5, 37]"])


@pytest.mark.full
def test_every_shipped_spec_passes():
    assert main(["verify", str(SPECS), "--sources", str(OUTPUT)]) == 0


AUTO = "dtypes: fp32\ntargets: [ascend950]"
ONLINE = "algorithm: online\ndtypes: fp16\ntargets: [ascend950]"
TRITON = "algorithm: online\ndtypes: fp16\ntargets: [triton]"

# A spec, a pattern in its output, what an edit makes of that, and what verify must then say.
EDITS = {
    "the launcher is not C++": (ONLINE, "namespace {", "namespace of nonsense {", r"compile\] host/launch.asc:\d+"),
    "a loop never ends": (ONLINE, r"done \+= fields.mostRuns\) \{", 'done += 0) { asm(""); continue;', "had not ended"),
    "Triton's syntax": (TRITON, r"def _layout\(", "def _layout((", "SyntaxError"),
}
MORE_EDITS = {
    "the budget lacks the batch buffer": (AUTO, r"plan.chunks > BATCH_CHUNKS", "false", r"\[ub-exhausted\]"),
    "the launcher's key is too short": (ONLINE, r"(key\{.*)platform.ubSize", r"\g<1>1", "of the launcher"),
    "the launcher swaps x and y": (ONLINE, r"Bytes\(x\), Bytes\(y\)", "Bytes(y), Bytes(x)", "of the launcher"),
    "a short last team skips its barriers": (AUTO, r"(\+\+\w+\) \{\s*)SyncAll\(\);", r"\1", r"\[hang\].*SyncAll"),
    "batches of chunks are copied, not merged": (
        AUTO,
        r"MergeMaxSum\(total, batch, layout.stats\);",
        "CopyValues(total.max, batch.max, layout.stats); CopyValues(total.sum, batch.sum, layout.stats);",
        r"at index \[.*got .*wanted",
    ),
    "the launcher's key lacks the cores": (ONLINE, r"(key\{.*)platform.numBlocks", r"\g<1>1", r"\[launcher\]"),
    "the launcher drops the stream": (ONLINE, "0, stream>>>", "0, nullptr>>>", "caller's stream"),
    "dropped EnQue": (ONLINE, r"xQueue.EnQue\(x\);", "", r"\[queue-empty\] core 0 at dav310/\w+.h:\d+"),
    "dropped FreeTensor": (ONLINE, r"yQueue.FreeTensor\(y\);", "", r"\[never-freed\]"),
    "wrong stride unit": (ONLINE, r"AtMost\(gap, MAX_GAP\)", "gap / 32", r"\[missing-sync\].*an earlier copy to"),
    "unmasked tail": (ONLINE, r"PadLastLine\(x, chunk\);", "", r"\[(copy-slack|uninitialised)\]"),
    "undersized buffer": (ONLINE, r"elements \* sizeof\(T2\)", "elements", r"\[ub-bounds\]"),
    "output of zeros": (ONLINE, r"Duplicate\(one, 1.0f\)", "Duplicate(one, 0.0f)", "got 0, wanted"),
    "max starts at -inf": (ONLINE, r"-3.4028235e\+38f", "-__builtin_inff()", "got nan"),
    "saturating mode": (ONLINE, r"SetCtrlSpr<48, 48>\(1\);", "", "other reading"),
    "32-bit offsets": (ONLINE, "int64_t offset; ", "uint32_t offset; ", r"past 2\^32"),
    "Triton's rescale": (TRITON, r"old_sum \* _exp\(old_max - new_max\)", "old_sum", r"\[wrong-value\]"),
}


@pytest.mark.parametrize("name", [*EDITS, *(pytest.param(name, marks=pytest.mark.full) for name in MORE_EDITS)])
def test_a_broken_kernel_fails(name, tmp_path, capsys, monkeypatch, request):
    if name in EDITS and EDITS[name][0] != AUTO:
        request.getfixturevalue("few_launches")
    text, old, new, finding = (EDITS | MORE_EDITS)[name]
    (tmp_path / "spec.yaml").write_text(text)
    files = codegen.generate(spec_of(text))
    assert any(re.search(old, source) for source in files.values())
    for path, source in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(re.sub(old, new, source))
    monkeypatch.setattr(results, "MOST_FAILURES", 1)  # or one rare fault would make it run every check
    assert main(["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path)]) == 1
    assert re.search(f"FAILED.*{finding}", capsys.readouterr().out, re.DOTALL)


@pytest.mark.full
def test_only_a_users_own_shape_finds_a_fault_that_only_it_has(tmp_path, capsys, few_launches):
    files = codegen.generate(spec_of(ONLINE))
    for path, source in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(source.replace("op.Process();", "if (tiling.totalRLen != 7777) op.Process();"))
    (tmp_path / "spec.yaml").write_text(ONLINE)
    assert main(["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path), "--shape", "2,7777"]) == 1
    assert re.findall(r"FAILED.*: fp16, (.*), shape", capsys.readouterr().out) == ["--shape [2, 7777]"]


@pytest.mark.parametrize(
    ("stem", "words", "cause"),
    [
        ("auto", "--shape 4,0", "each at least 1"),
        ("auto", "--shape 8192,8192", "at most 2^25"),
        ("auto", "--axis 1", "needs one"),
        ("attention", "--shape 2,3,4 --axis 1", "need the last axis"),
    ],
)
def test_a_bad_shape_is_refused_before_anything_is_built(stem, words, cause, capsys):
    assert main(["verify", str(SPECS / f"{stem}.yaml"), *words.split()]) == 2
    assert cause in capsys.readouterr().err


def test_a_target_picks_the_specs_that_have_it(capsys):
    specs = [str(SPECS / f"{stem}.yaml") for stem in ("ara_recompute_log_bf16", "adjust_softmax_res")]
    assert main(["verify", specs[1], "--target", "a2"]) == 2
    assert main(["verify", *specs, "--target", "ascend950", "--sources", str(OUTPUT / "auto")]) == 1
    assert re.findall(r"FAILED (\w+)", capsys.readouterr().out) == ["adjust_softmax_res"]


def test_tiny_chunks_leave_out_the_cases_that_would_take_minutes():
    spec = spec_of(algorithm="online", dtypes="fp16", chunk="{r: 1, a0: 1}")
    names = {check.name for check in ascend.named_checks(program(spec, "ascend950"), spec.dtypes[0])}
    assert "R of several chunks" in names and "template example" not in names


def test_missing_sources_are_bad_usage(tmp_path, capsys):
    assert main(["verify", str(SPECS / "auto.yaml"), "--sources", str(tmp_path)]) == 2
    assert "has no folder ascend950" in capsys.readouterr().err


@pytest.mark.parametrize("pair", shipped("auto").dtypes[:3], ids=lambda pair: pair.suffix)
def test_the_comparison_takes_no_constant_for_a_long_row(pair):
    spec = shipped("auto")
    x = rounded(np.random.default_rng(0).normal(size=(1, 393216, 1)), pair.input)
    want = reference_of(spec).expected(spec, pair, {"x": x})["y"]
    assert compared(spec, pair, x, rounded(want, pair.output)).passed
    for constant in (0, 1 / 393216, np.nan):
        assert not compared(spec, pair, x, rounded(np.full_like(want, constant), pair.output)).passed


@pytest.mark.parametrize(
    ("op", "dtype", "want", "inside", "outside"),
    [
        ("softmax", DType.FP32, 1e-30, 1.000019e-30, 1.000021e-30),
        ("softmax", DType.FP32, 9e-38, 0, 2e-37),
        ("softmax", DType.FP32, 0, 0, 1e-40),
        ("softmax", DType.FP16, 0.75, 0.75 + 2**-11, 0.75 + 2**-10),
        ("softmax", DType.FP16, 2**-20, 2**-20 - 2**-24, 0),
        ("softmax", DType.BF16, 0.75, 0.75 - 2**-8, 0.75 - 2**-7),
        ("softmax", DType.FP32, np.nan, np.nan, 0),
        ("log_softmax", DType.FP32, -100, -100.0019, -100.0021),
        ("log_softmax", DType.FP16, -1e5, -np.inf, -65504),
    ],
)
def test_the_bounds_are_the_promised_ones(op, dtype, want, inside, outside):
    def passes(got):
        spec, outputs = spec_of(op=op), [{"y": np.full((1, 1, 1), float(value))} for value in (got, want)]
        return reference_of(spec).compare(spec, Pair(input=dtype, output=dtype), *outputs).passed

    assert passes(inside)
    assert not passes(outside)
