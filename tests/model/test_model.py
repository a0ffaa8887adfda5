"""Each rule of the CPU model has a kernel that breaks it, and each fact about the chips has one that shows it."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from codegen import model
from codegen.chips import ASCEND910B, ASCEND950
from codegen.errors import KernelFault
from codegen.execute.build import build, compiler

HERE = Path(__file__).parent
SOURCES = {path.name: path.read_text() for pattern in ("*.h", "*.cpp") for path in HERE.glob(pattern)}
CASES = [
    pytest.param(chip, name, rule, id=f"{chip.arch}-{name}")
    for chip in (ASCEND950, ASCEND910B)
    for file in ("both_chips.h", f"dav{chip.arch}.cpp")
    for name, rule in re.findall(r'^(?:FAULT|FACT)\((\w+)(?:, "([\w-]+)")?', SOURCES[file], re.MULTILINE)
]
AT_THE_END = ("OutputLeftUnwritten", "FlagNeverWaitedFor")  # found after the kernel, so at no line of it


@cache
def kernels(chip):
    return build(SOURCES, f"dav{chip.arch}.cpp", chip)


@pytest.mark.parametrize(("chip", "name", "rule"), CASES)
def test_kernel(chip, name, rule):
    done = subprocess.run([kernels(chip), name], capture_output=True, text=True)
    if not rule:
        assert (done.returncode, done.stderr) == (0, "")
    else:
        place = "" if name in AT_THE_END else r" core \d+ at (harness\.h|both_chips\.h|dav\d+\.cpp):\d+: "
        assert done.returncode == 3
        assert re.match(rf"\[{rule}\]{place}", done.stderr), done.stderr


PREAMBLE = """
#include "kernel_operator.h"
using namespace AscendC;
LocalTensor<float> t;
LocalTensor<bfloat16_t> bf;
GlobalTensor<float> gm;
int64_t wide;
void Takes(LocalTensor<float>) {}
"""
REG = "using namespace Reg; RegTensor<float> f; RegTensor<bfloat16_t> b; MaskReg m;"
TRAIT = "static constexpr CastTrait T{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::%s};"
LACKS = [
    (ASCEND950, REG + "Exp(b, b, m);", "Exp does not support"),
    (ASCEND950, REG + "Sub<float, MaskMergeMode::MERGING>(f, f, f, m);", "Sub does not support"),
    (ASCEND950, REG + "LoadAlign<float, LoadDist::DIST_UNPACK_B16>(f, nullptr);", "another element width"),
    (ASCEND950, REG + TRAIT % "CAST_NONE" + "Cast<bfloat16_t, float, T>(b, f, m);", "a rounding mode"),
    (ASCEND950, REG + TRAIT % "CAST_ODD" + "Cast<bfloat16_t, float, T>(b, f, m);", "CAST_ODD only"),
    (ASCEND950, REG + "Squeeze(f, f, m);", "Squeeze.* was not declared"),
    (ASCEND950, "asc_vf_call<Takes>(t);", "plain scalars only"),
    (ASCEND950, "Brcb(t, t, 1, {});", "Brcb.* was not declared"),
    (ASCEND910B, REG, "Reg.* is not a namespace"),
    (ASCEND910B, "Add(bf, bf, bf, 8);", "Add does not support"),
    (ASCEND910B, "DataCopyPad<float, PaddingMode::Compact>(t, gm, {}, {});", "PaddingMode"),
    (ASCEND910B, "DataCopyPad(t, gm, DataCopyExtParams{1, 4, wide, 0, 0}, {});", "narrowing"),
]


@cache
def complaints(chip):
    """One compilation for each chip, in which every case is a function. Gives the messages for each."""
    cases = [code for its_chip, code, _ in LACKS if its_chip is chip]
    source = PREAMBLE + "".join(f'#line 1 "case{i}"\nvoid Case{i}() {{ {code} }}\n' for i, code in enumerate(cases))
    command = [*compiler(), *model.FLAGS, f"-D__NPU_ARCH__={chip.arch}", f"-I{model.INCLUDE}", "-fsyntax-only"]
    errors = subprocess.run([*command, "-x", "c++", "-"], input=source, capture_output=True, text=True).stderr
    found, current = dict.fromkeys(cases, ""), None
    for line in errors.splitlines():
        if place := re.match(r"case(\d+):", line):
            current = cases[int(place[1])]
        if "error: " in line:
            found[current] += line
    return found


@pytest.mark.parametrize(("chip", "code", "cause"), LACKS, ids=lambda value: getattr(value, "arch", None))
def test_what_the_chip_lacks_does_not_compile(chip, code, cause):
    assert re.search(cause, complaints(chip)[code])


@pytest.mark.parametrize(
    ("code", "name"),
    [("void F() { AscendC::Reg::Squeeze(); }", "Squeeze"), ("void F(AscendC::TPipe& pipe) { pipe.Reset(); }", "Reset")],
)
def test_a_call_that_is_not_modelled_is_named_with_the_list_of_those_that_are(code, name):
    with pytest.raises(KernelFault, match=rf"model has no {name} for this chip.* listed at the top of (.*)") as raised:
        build({"main.cpp": f'#include "kernel_operator.h"\n{code}'}, "main.cpp", ASCEND950)
    assert "ReduceMax" in Path(str(raised.value).rpartition(" top of ")[2]).read_text()


def listed(heading):
    """The rows under one heading of the list of modelled calls, as {label: names}."""
    rows = re.search(rf"// {heading}\n((?://  .*\n)+)", (model.INCLUDE / "kernel_operator.h").read_text())[1]
    return {label: set(names.split()) for label, names in re.findall(r"(?m)(\w+):([^:]*)$", rows.replace("//", ""))}


def api(*files):
    """The text of those headers, without the model's own helpers."""
    text = "".join(path.read_text() for pattern in files for path in (model.INCLUDE / "api").glob(pattern))
    return re.sub(r"(?ms)^namespace model \{.*?^\}  // namespace model", "", text)


@pytest.mark.parametrize(
    ("headings", "files"),
    [
        (["Both chips"], ["copy.h", "queue.h", "system.h", "tensor.h"]),
        (["Ascend 950", "Ascend 950, in namespace Reg.*"], ["reg_*"]),
        (["Atlas A2/A3.*"], ["vector_*"]),
    ],
)
def test_the_list_of_calls_is_what_the_model_defines(headings, files):
    written_out = re.findall(r"(?m)^(?![/#])(?:[^\s(]+ ){1,3}(\w+)\(", api(*files))
    others = re.findall(r"(?m)^(?:MODEL_\w+\(|using ::)(\w+)", api(*files))
    rows = [names for heading in headings for names in listed(heading).values()]
    assert set().union(*rows) == {*written_out, *others}


def test_the_list_of_members_is_what_the_model_defines():
    public = re.findall(r"(?ms)^class (\w+) \{.*?^public:(.*?)(?:^private:|^\};|the model's own)", api("*"))
    member = re.compile(r"(?m)^    (?!explicit)\w\S* (\w+|operator\[\])\(")
    assert listed("Both chips, as members of a class") == {name: set(member.findall(text)) for name, text in public}
