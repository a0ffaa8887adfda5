"""`verify` passes the generated sources, and fails them once they are broken."""

import re

import pytest
from support import ROOT, SPECS, program, spec_of

import codegen
from codegen.cli import main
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
    "the launcher's key is too short": (AUTO, r"(key\{\s*.*)platform.ubSize", r"\g<1>1", "of the launcher"),
    "the launcher swaps x and y": (ONLINE, r"Bytes\(x\), Bytes\(y\)", "Bytes(y), Bytes(x)", "of the launcher"),
    "a short last team skips its barriers": (AUTO, r"(\+\+\w+\) \{\s*)SyncAll\(\);", r"\1", r"\[hang\].*SyncAll"),
    "batches of chunks are copied, not merged": (
        AUTO,
        r"MergeMaxSum\(total, batch, layout.stats\);",
        "CopyValues(total.max, batch.max, layout.stats); CopyValues(total.sum, batch.sum, layout.stats);",
        r"at index \[.*got .*wanted",
    ),
    "the launcher's key lacks the cores": (AUTO, r"(key\{\s*.*)platform.numBlocks", r"\g<1>1", r"\[launcher\]"),
    "the launcher drops the stream": (ONLINE, "0, stream>>>", "0, nullptr>>>", "caller's stream"),
    "dropped EnQue": (ONLINE, r"xQueue.EnQue\(x\);", "", r"\[queue-empty\] core 0 at dav310/\w+.h:\d+"),
    "dropped FreeTensor": (ONLINE, r"yQueue.FreeTensor\(y\);", "", r"\[never-freed\]"),
    "wrong stride unit": (ONLINE, r"AtMost\(gap, MAX_GAP\)", "gap / 32", r"\[missing-sync\].*an earlier copy to"),
    "unmasked tail": (ONLINE, r"PadLastLine\(x, chunk\);", "", r"\[(copy-slack|uninitialised)\]"),
    "undersized buffer": (ONLINE, r"elements \* sizeof\(T2\)", "elements", r"\[ub-bounds\]"),
    "output of zeros": (ONLINE, r"Duplicate\(one, 1.0f\)", "Duplicate(one, 0.0f)", "got 0, wanted"),
    "max starts at -inf": (ONLINE, r"-3.4028235e\+38f", "-__builtin_inff()", "got nan"),
    "saturating mode": (ONLINE, r"SetCtrlSpr<48, 48>\(1\);", "", "other reading"),
    "the saturation mode is not restored": (ONLINE, r"SetCtrlSpr<48, 48>\(previous\);", "", r"\[not-restored\]"),
    "32-bit offsets": (ONLINE, "int64_t offset; ", "uint32_t offset; ", r"past 2\^32"),
    "Triton's rescale": (TRITON, r"old_sum \* _exp\(old_max - new_max\)", "old_sum", r"\[wrong-value\]"),
}


def write_edited(folder, spec_text, pattern, replacement):
    """Writes spec.yaml, and beside it its output with the edit."""
    (folder / "spec.yaml").write_text(spec_text)
    files = codegen.generate(spec_of(spec_text))
    assert any(re.search(pattern, source) for source in files.values())
    for path, source in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(re.sub(pattern, replacement, source))


@pytest.mark.parametrize("name", [*EDITS, *(pytest.param(name, marks=pytest.mark.full) for name in MORE_EDITS)])
def test_a_broken_kernel_fails(name, tmp_path, capsys, monkeypatch, request):
    if name in EDITS:
        request.getfixturevalue("few_launches")
    text, old, new, finding = (EDITS | MORE_EDITS)[name]
    write_edited(tmp_path, text, old, new)
    monkeypatch.setattr(results, "MOST_FAILURES", 1)  # or one rare fault would make it run every check
    assert main(["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path)]) == 1
    assert re.search(f"FAILED.*{finding}", capsys.readouterr().out, re.DOTALL)


def on(target, *keys):
    return "\n".join([*keys, f"targets: {target}", "autograd: true", "torch_npu: true" * (target != "triton")])


FUSED = "op: log_prob\ndtypes: fp16\nentropy: true"
LOG_PROB, PACKAGE = on("triton", FUSED), on("ascend950", FUSED)
LOSS, MASKED = on("triton", "op: cross_entropy", "dtypes: fp16"), on("triton", "dtypes: fp32", "mask: add")

# As above, but only the checks of that name run, and they must fail.
AIMED_EDITS = {
    "a slice's gradient is not copied": (LOG_PROB, r"d_entropy\.contiguous\(\)", "d_entropy", "forms of gradient"),
    "dx is clamped": (LOG_PROB, r"(_store\(dx, \w+, )(.*)\)", r"\1tl.clamp(\2, -65504.0, 65504.0))", "beyond fp16"),
    "the saved entropy is the result": (LOG_PROB, r"entropy\.clone\(\)", "entropy", "saved tensors"),
    "saved tensors are read twice": (LOG_PROB, r"\(\*saved,", "(*ctx.saved_tensors,", "saved tensors"),
    "a bad label trains in a group": (LOG_PROB, r" & ~log_prob\.isnan\(\)", "", "shards"),
    "the index is taken as plain": (LOG_PROB, r"_are_plain\(x, index\)", "_are_plain(x)", "forms of index"),
    "the mean counts an ignored class": (LOSS, r"int64\) != ignore_index", "int64) >= 0", "mean and sum"),
    "a sum drops its last part": (LOSS, r"triton\.cdiv\(slices, SUM_CHUNK\)", "slices // SUM_CHUNK", "a long sum"),
    "a weight hides a bad target": (LOSS, r"value=1\)", "value=0)", "class weights"),
    "repeated classes do not add up": (LOG_PROB, r"while step <", "while step >", "several indices"),
    "the mask's alignment ignores a stride": (MASKED, r"(gcd\(.*) mask_batch_stride,", r"\1", "forms of mask"),
    "the op takes a trainable mask": (MASKED, r"_needs_gradient\(arguments\[1\]\)", "False", "forms of mask"),
    "a batch of vectors is causal": (MASKED + "causal: true", r"x\.dim\(\) < 2", "x.dim() < 1", "forms of mask"),
    "the op takes a trainable scale": (
        LOG_PROB + "scale: true",
        r"_needs_gradient\(arguments\[3\]\)",
        "False",
        "scale",
    ),
    "a nested tensor is taken": (MASKED, "tensor.is_nested", "False", "errors"),
    "invariant kernels fuse": (LOSS + "batch_invariant: true", "_fusion=False", "_fusion=True", "of the launches"),
}
AIMED_ASCEND_EDITS = {
    "the fused backward saturates": (PACKAGE, r"const KeepNanAndInf<\w+> \w+;", "", "gradient, a gradient beyond"),
    "the binding does not copy views": (PACKAGE, r" && tensor\.is_contiguous\(\)", "", "package, views"),
    "two gradients are swapped": (PACKAGE, r"(_gradient\(ctx, )(d_\w+), (d_\w+)", r"\1\3, \2", "package, gradients"),
    "an empty slice holds a 0": (PACKAGE, r"(new_full\(.*)-math\.inf", r"\g<1>0", "package, forms of index"),
    "the chip is not checked": (PACKAGE, r" CheckChip\(\);", "", "package, another chip"),
    "a launch's error is dropped": (PACKAGE, r"return Launch\(row, call\)", r"\g<0> * 0", "package, another chip"),
    "the demo fails": (ONLINE, r"int main\(.*\)\s*\{", r"\g<0> return 1;", "demo"),
}


@pytest.fixture
def only_checks(monkeypatch):
    """Leaves out the checks whose names lack some words, and the compiling for a GPU."""

    def keep(words):
        every = results.Checking._cheapest_first
        monkeypatch.setattr(
            results.Checking, "_cheapest_first", lambda self: (c for c in every(self) if words in c.name)
        )
        monkeypatch.setattr("codegen.verify.compile_for_gpus", lambda *_: None)
        monkeypatch.setattr(ascend, "geometry_checks", lambda *_: ())
        if words.startswith(("package", "demo")):
            monkeypatch.setattr(results, "programs", lambda *_: ())

    return keep


@pytest.mark.parametrize("name", [*AIMED_EDITS, *(pytest.param(n, marks=pytest.mark.full) for n in AIMED_ASCEND_EDITS)])
def test_an_aimed_edit_fails(name, tmp_path, capsys, only_checks):
    text, old, new, check = (AIMED_EDITS | AIMED_ASCEND_EDITS)[name]
    write_edited(tmp_path, text, old, new)
    only_checks(check)
    assert main(["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path)]) == 1
    shown = capsys.readouterr().out
    assert re.search(f"FAILED.*{check}", shown) and not re.search("does-not-compile|SyntaxError|NameError", shown)


@pytest.mark.full
@pytest.mark.parametrize("stem", ["attention", "log_prob", "cross_entropy", "auto"])
def test_a_package_with_a_harmless_edit_is_run_and_passes(stem, tmp_path, capsys, only_checks):
    write_edited(tmp_path, (SPECS / f"{stem}.yaml").read_text(), "__all__ = ", "MINE = 1\n__all__ = ")
    only_checks("package")
    assert main(["verify", str(tmp_path / "spec.yaml"), "--target", "950", "--sources", str(tmp_path)]) == 0
    assert re.search("package, views.*Passed: ", capsys.readouterr().out, re.DOTALL)


def test_files_that_did_not_run_are_named_and_nothing_has_passed(tmp_path, capsys, only_checks):
    write_edited(tmp_path, ONLINE, r"project\(", "set(MINE 1)\nproject(")
    (tmp_path / "ascend950/host/demo.cpp").unlink()
    (tmp_path / "ascend950/mine.h").write_text("int mine;")
    only_checks("demo")
    assert main(["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path)]) == 0
    shown = capsys.readouterr().out
    assert "Passed" not in shown and "not run: CMakeLists.txt, host/demo.cpp, mine.h." in shown


@pytest.mark.full
def test_only_a_users_own_shape_finds_a_fault_that_only_it_has(tmp_path, capsys, few_launches):
    write_edited(tmp_path, ONLINE, r"op\.Process\(\);", "if (tiling.totalRLen != 7777) op.Process();")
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
