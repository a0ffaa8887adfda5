"""The CANN operator project: its names, and its host function and entries on the stand-in for CANN's framework."""

import re

import pytest
from support import SCHEDULES, named, passes, shipped, spec_of

from codegen import SpecError, disk, generate
from codegen.arrays import Shape
from codegen.chips import CHIPS
from codegen.cli import main
from codegen.errors import KernelFault
from codegen.execute.ascend import Platform, programs
from codegen.execute.ascend.operator import OperatorCall, build_operators, call_operator
from codegen.generation import generate_target
from codegen.targets.ascend.aclnn import operators
from codegen.verify import ascend, operator
from codegen.verify.edits import edits_of

SPEC = """dtypes: fp32
targets: ascend910b
scale: true
adjust: {from: 2, to: 0}
autograd: true
aclnn: true
name: mine
"""
HOST, ENTRY, EXAMPLE = "aclnn/op_host/mine.cpp", "aclnn/op_kernel/mine.cpp", "aclnn/example/main.cpp"

# One build has all of these slips, and the environment chooses which of them is made. So each is:
# the file, its first text of this kind, what that becomes if ON, and how the fault begins.
SLIPS = {
    "an unknown key": (HOST, "SOFTMAX_V2_AUTO_FULL_LOAD_KEY", "9", "[tiling-key]"),
    "the empty key": (HOST, "SOFTMAX_V2_AUTO_ONLINE_KEY", "SOFTMAX_V2_EMPTY_KEY", "[unwritten-output]"),
    "the forward's key": (HOST, "SOFTMAX_V2_BACKWARD_ONLINE_KEY", "SOFTMAX_V2_AUTO_ONLINE_KEY", "[tiling-key]"),
    "no system share": (HOST, "chip.GetLibApiWorkSpaceSize()", "0", "[workspace]"),
    "only the system share": (HOST, "data->tiling.workspaceBytes", "0", "[gm-bounds]"),
    "no schedule mode": (HOST, "context->SetScheduleMode(1)", "0", "[sync-all]"),
    "no blocks": (HOST, "static_cast<uint32_t>(cores)", "0", "[field-range]"),
    "the chip's usual UB": (HOST, "static_cast<int64_t>(ubSize)", "188416", "[ub-exhausted]"),
    "no scale": (ENTRY, "tilingData.scale", "1.0f", "[wrong-value]"),
    "one dim too many": (HOST, "dim < rank", "dim <= rank", "[operator]: a host function asks for dim"),
    "a strided y": (HOST, "OutputIsContiguous(context, 0)", "true", "[operator] the host function takes"),
    "no reason": (HOST, "ASC_CPU_LOG_ERROR(__VA_ARGS__)", "void()", "[operator]: a host function fails"),
    "no A3": (HOST, '"ascend910_93"', '"ascend910b"', "[operator]: Mine needs an AddConfig"),
    "an unknown rank": (HOST, "ge::UNKNOWN_DIM_NUM", "0", "[operator] it infers"),
    "the example's scale": (EXAMPLE, "1.0", "2.0", "[example] The result is WRONG"),
}
IS_ON = '#include <cstdlib>\n#include <string>\n#define ON(slip) (std::getenv("SLIP") == std::string(slip))\n'


@pytest.fixture(scope="module")
def slippery():
    spec = spec_of(SPEC)
    files = generate_target(spec, "ascend910b")
    for slip, (name, old, new, _) in SLIPS.items():
        head, body = files[name].split("\n\n", 1)
        assert old in body
        files[name] = f"{head}\n\n" + body.replace(old, f'(ON("{slip}") ? {new} : {old})', 1)
    files[HOST] = IS_ON + files[HOST]
    return programs(spec, CHIPS["ascend910b"], files), files


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_fails(slip, slippery, monkeypatch):
    monkeypatch.setenv("SLIP", slip)
    with pytest.raises(KernelFault, match=f"^{re.escape(SLIPS[slip][-1])}"):
        passes(operator.checks(*slippery))


def test_verify_runs_an_edited_operator(slippery, tmp_path, monkeypatch, capsys):
    disk.place(tmp_path / "ascend910b", slippery[1])
    (tmp_path / "spec.yaml").write_text(SPEC)
    words = ["verify", str(tmp_path / "spec.yaml"), "--sources", str(tmp_path)]
    monkeypatch.setattr(ascend, "checks", lambda *_: ())
    monkeypatch.setenv("SLIP", "none")
    assert main(words) == 0
    assert "Passed: spec.yaml, ascend910b, 9 checks" in capsys.readouterr().out
    monkeypatch.setenv("SLIP", "no schedule mode")
    assert main(words) == 1
    assert "SetScheduleMode(1)" in capsys.readouterr().out


def test_the_host_function_tiles_for_the_chip_that_it_is_told_of(slippery, monkeypatch):
    monkeypatch.setenv("SLIP", "none")
    (forward, _), files = slippery
    pair, shape = forward.pairs[0], Shape(4096, 2048, 1)
    platforms = [Platform(188416, 48, l2_size=size << 20) for size in (1, 48, 1024)] + [Platform(30000, 5)]
    calls = [OperatorCall(pair, shape, platform, {"dim": 1}) for platform in platforms]
    answers = call_operator(forward, build_operators(forward.spec, forward.chip, files), calls)
    wanted = [[*each.tiling.values()] for each in forward.tile([(shape, 0, platform) for platform in platforms])]
    assert [answer.tiling[:-1] for answer in answers] == wanted  # the scale comes last
    assert len(set(map(tuple, wanted))) >= 3


def test_a_refusal_says_why(slippery, monkeypatch):
    monkeypatch.setenv("SLIP", "none")
    (forward, _), files = slippery
    faults = {
        "dim is 2, but x has 2 dims": {"attributes": {"dim": 2}},
        "x and y must be fp32 and fp32": {"other_types": {"x": "fp16"}},
        "y must have the shape of x": {"other_sizes": {"y": (6,)}},
        "scale is -1, but must be positive and finite in fp32, and at least 1e-36": {"attributes": {"scale": -1}},
    }
    calls = [OperatorCall(forward.pairs[0], (2, 3), Platform.of(forward.chip), **fault) for fault in faults.values()]
    answers = call_operator(forward, build_operators(forward.spec, forward.chip, files), calls)
    assert [answer.refusal for answer in answers] == [*faults]


def test_edited_build_files_count_as_not_run():
    spec = spec_of(SPEC)
    files = generate_target(spec, "ascend910b")
    edited = {name: text + "edit" * name.startswith("aclnn/") for name, text in files.items()}
    folders = "", "example/", "op_host/", "op_kernel/"
    assert edits_of(spec, "ascend910b", edited).not_run == [f"aclnn/{folder}CMakeLists.txt" for folder in folders]


@pytest.mark.full
@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("KERNEL_TYPE_MIX_AIV_1_0", "KERNEL_TYPE_AIV_ONLY", "[sync-all]"),
        ("\n            .AutoContiguous()", "", "[operator]: Mine needs AutoContiguous"),
        ("#define SOFTMAX_V2_EMPTY_KEY 1", "constexpr int SOFTMAX_V2_EMPTY_KEY = 1;", "[does-not-compile]"),
    ],
)
def test_a_slip_in_a_declaration_fails(old, new, fault, slippery):
    files = {name: text.replace(old, new) for name, text in generate_target(spec_of(SPEC), "ascend910b").items()}
    with pytest.raises(KernelFault, match=f"^{re.escape(fault)}"):
        passes(operator.checks(slippery[0], files))


@pytest.mark.full
@pytest.mark.parametrize(
    "keys",
    [
        *(
            {"layout": layout, "algorithm": algorithm, "dtypes": "bf16", "targets": [*CHIPS][number % 2]}
            for number, (layout, algorithm) in enumerate(SCHEDULES[:-1])
        ),
        {"op": "log_softmax", "scale": "true", "autograd": "true", "targets": "ascend950"},
        {"batch_invariant": "true", "autograd": "true", "dtypes": "{input: fp16, output: fp32}", "targets": "910b"},
        {"layout": "AR", "algorithm": "online", "autograd": "true", "dtypes": "fp16", "targets": "ascend950"},
    ],
    ids=named,
)
def test_every_algorithm_and_pair(keys):
    spec = spec_of(**keys, aclnn="true")
    files = generate_target(spec, spec.targets[0])
    files[operators(spec)[0].entry_path] += "inline void MyHelper() {}\n"  # each pair compiles this file again
    passes(operator.checks(programs(spec, CHIPS[spec.targets[0]], files), files))


def test_the_key_adds_a_folder_and_changes_no_other_source():
    plain, with_operator = generate(spec_of(SPEC.replace("aclnn: true\n", ""))), generate(spec_of(SPEC))
    del plain["README.md"], with_operator["README.md"]
    assert {name: text for name, text in with_operator.items() if "/aclnn/" not in name} == plain


@pytest.mark.parametrize(
    ("name", "operator_type", "entry"),
    [("my_softmax", "MySoftmax", "my_softmax"), ("softmax_2d", "Softmax2d", "softmax2d"), ("a_b_cd", "ABCd", "ab_cd")],
)
def test_the_entry_has_the_name_that_cann_looks_for(name, operator_type, entry):
    files = generate_target(shipped("aclnn").model_copy(update={"name": name}), "ascend950")
    assert f"OP_ADD({operator_type});" in files[f"aclnn/op_host/{entry}.cpp"]
    assert f"void {entry}(" in files[f"aclnn/op_kernel/{entry}.cpp"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("name: softmax", "shadow CANN's own operator Softmax; write my_softmax"),
        ("name: SoftMax_v2", "shadow CANN's own operator SoftmaxV2"),
        ("name: confusion_softmax\nautograd: true", "shadow CANN's own operator ConfusionSoftmaxGrad"),
        ("name: auto", "a C++ function, which cannot be `auto`"),
        ("name: _2d", "a C++ function, which cannot be `2d`"),
        ("op: logsumexp", "logsumexp does not take this key; it is for op: softmax or log_softmax"),
        ("op: adjust_softmax_res\nadjust: {from: 0, to: 0}", "aclnn: unknown key"),
        ("mask: add", "the operator does not take `mask`"),
        ("causal: true", "the operator does not take `causal`"),
        ("targets: triton", "there is no Ascend folder to make an operator of"),
    ],
)
def test_the_key_is_refused(lines, message):
    with pytest.raises(SpecError, match=rf"\A.*{re.escape(message)}.*\Z"):
        spec_of(f"dtypes: fp16\naclnn: true\n{lines}")
