"""`verify` passes the generated sources, and fails them once they are broken."""

import re
import shutil

import numpy as np
import pytest
from support import ROOT, SPECS, compared, shipped, spec_of

from codegen.arrays import rounded
from codegen.cli import main
from codegen.dtypes import DType
from codegen.ops.parts import reference_of
from codegen.spec import Pair

KERNEL, BASE, TILES = (f"ascend950/dav310/softmax_v2_{name}.h" for name in ("ara_online", "base", "tiles"))
MODULE = "triton/softmax_ara_online.py"


def test_the_main_spec_passes_and_says_what_is_not_checked(capsys):
    assert main(["verify", str(SPECS / "ara_online_fp16.yaml"), "--sources", str(ROOT / "generated")]) == 0
    shown = capsys.readouterr().out
    assert shown.count("Passed: ") == 2
    assert all(text in shown for text in ["masked first chunk", "registers", "No NPU ran it"])


MUTATIONS = {
    "dropped EnQue": (KERNEL, "xQueue.EnQue(x);", "", r"\[queue-empty\] core 0 at dav310/softmax_v2_ara_online.h:\d+"),
    "dropped FreeTensor": (KERNEL, "yQueue.FreeTensor(y);", "", r"\[never-freed\]"),
    "wrong stride unit": (
        TILES,
        "gmGap = gap <= MAX_GAP ? gap : 0",
        "gmGap = gap / 32",
        r"\[(written-twice|wrong-value)\]",
    ),
    "dropped rescale": (BASE, "Reg::Mul(oldSum, oldSum, rescale, mask);", "", r"shape \[.*at index \[.*got .*wanted"),
    "unmasked tail": (KERNEL, "PadLastLine(x, chunk);", "", r"\[(copy-slack|uninitialised)\]"),
    "undersized buffer": (KERNEL, "tiles.elements * sizeof(T2)", "tiles.elements", r"\[ub-bounds\]"),
    "output of zeros": (BASE, "Reg::Duplicate(one, 1.0f)", "Reg::Duplicate(one, 0.0f)", "got 0, wanted 1"),
    "max starts at -inf": (BASE, "-3.4028235e+38f", "-__builtin_inff()", "got nan"),
    "saturating mode": (BASE, "SetCtrlSpr<48, 48>(1);", "", "other reading"),
    "32-bit offsets": (TILES, "int64_t offset; ", "uint32_t offset; ", r"\[offsets\]"),
    "tiling refuses all": (
        "ascend950/softmax_v2_tiling.h",
        "if (!found) {\n            return",
        "{\n return",
        r"\[tiling\]",
    ),
    "unknown call": (BASE, "Reg::Max(top,", "Reg::Maximum(top,", r"\[does-not-compile\].*Maximum"),
    "triton rescale": (MODULE, "total * _exp(top - new_top)", "total", r"\[wrong-value\]"),
    "triton syntax": (MODULE, "def _fold(", "def _fold((", "SyntaxError"),
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_broken_kernel_fails(name, tmp_path, capsys):
    file, old, new, finding = MUTATIONS[name]
    shutil.copytree(ROOT / "generated/ara_online_fp16", tmp_path, dirs_exist_ok=True)
    text = (tmp_path / file).read_text()
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new))
    target = file.split("/")[0]
    assert main(["verify", str(SPECS / "ara_online_fp16.yaml"), "--target", target, "--sources", str(tmp_path)]) == 1
    assert re.search(finding, capsys.readouterr().out, re.DOTALL)


def test_a_target_picks_the_specs_that_have_it(capsys):
    specs = [str(SPECS / f"{stem}.yaml") for stem in ("ara_online_fp16", "ara_recompute_log_bf16")]
    assert main(["verify", *specs, "--target", "a2"]) == 0
    assert capsys.readouterr().out.count("Passed: ") == 1
    assert main(["verify", specs[0], "--target", "a2"]) == 2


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
