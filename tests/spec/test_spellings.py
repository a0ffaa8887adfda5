import json
import math

import jsonschema
import pytest
import yaml
from support import SPECS, spec_of

import codegen
from codegen.chips import family_of
from codegen.dtypes import DType
from codegen.spec.schema import schema_text

CLEAN = """\
op: log_softmax
layout: ARA
algorithm: online
dtypes: [fp16, {input: bf16, output: fp32}]
chunk: {r: 64}
targets: [ascend910b]
adjust: {from: [-inf], to: -1000000000}
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "...\n",
        CLEAN + "---\n",
        "# \u5728\u7ebf\u7b97\u6cd5\uff1a\u6d4b\u8bd5\n" + CLEAN.replace("\n", "  # \u6ce8\u91ca\uff0c\n"),
        CLEAN.upper(),
        CLEAN.replace(": ", ":\u00a0"),
    ],
    ids=["bom", "utf-16", "utf-16-be", "crlf", "markers", "trailing marker", "chinese", "capitals", "no-break spaces"],
)
def test_a_spec_as_it_is_saved_gives_the_same_output(saved):
    assert codegen.generate(spec_of(saved)) == codegen.generate(spec_of(CLEAN))


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *(("fp16", word) for word in ["float16", "half", "torch.float16", "' FP16 '", "\uff46\uff50\uff11\uff16"]),
        ("bf16", "bfloat16"),
        ("fp32", "float"),
        ("log_softmax", "Log-Softmax"),
        *(("ascend910b", word) for word in ["910b", "A2", "a3", "Ascend 910B", "a2, a3"]),
        ("[ascend910b]", "ascend910b"),
        *(("64", word) for word in ["'64'", "064", "0x40", "64.0"]),
        *(("[-inf]", word) for word in ["-inf", "-.inf", "-.Inf", "'-Infinity'"]),
        ("-1000000000", "-1e9"),
        ("[fp16,", "[&half fp16, {input: *half, output: *half},"),
        ("{r: 64}", "{<<: {r: 8}, r: 64}"),
    ],
)
def test_a_value_as_it_is_typed_means_the_same(clean, typed):
    assert spec_of(CLEAN.replace(clean, typed)) == spec_of(CLEAN)


SOCS = {
    "ascend910b": "Ascend910B1 Ascend910B2C ASCEND910B4 Ascend910B4-1 910b3 ascend910_93 Ascend910_9391 910C",
    "ascend950": "950 Ascend950PR Ascend950PR_9579 Ascend950PR_957bx Ascend950DT_95A1 ascend910_95 Ascend910_9599",
}


@pytest.mark.parametrize("target", SOCS)
def test_the_socs_of_a_family_are_one_target(target):
    assert spec_of(targets=f"[{', '.join(SOCS[target].split())}]").targets == (target,)


@pytest.mark.parametrize("soc", ["910", "910A", "910ProB", "910PremiumA", "910_55", "910_96", "310P3", "310B4"])
def test_a_soc_of_another_family_is_refused(soc):
    with pytest.raises(codegen.SpecError, match=r"the Ascend \w+ is not supported"):
        spec_of(targets=f"Ascend{soc}")


def test_a_device_called_ascend910b_is_the_older_chip():
    assert family_of("Ascend910B") is None


def test_defaults():
    spec = spec_of("dtypes: fp16")
    assert (spec.op, spec.layout, spec.algorithm, spec.name) == ("softmax", "ARA", "auto", "softmax_auto")
    assert spec.targets == ("ascend950", "triton")
    assert spec_of("dtypes: fp16\nlayout: ar\nalgorithm: full-load").name == "softmax_ar_full_load"
    assert spec_of("dtypes: fp16\nalgorithm: online").chunk_r == 128


def test_from_is_rounded_to_the_input_type():
    adjust = spec_of("dtypes: fp16\nadjust: {from: [lowest, 0xfbff, -1e9, 15], to: 0}").adjust
    assert adjust.values(DType.FP16) == (-65504, -math.inf, 15)
    assert [dtype.to_bits(dtype.lowest) for dtype in DType] == [0xFF7FFFFF, 0xFBFF, 0xFF7F]


def test_the_committed_schema_is_the_models():
    assert (SPECS / "spec.schema.json").read_text() == schema_text()


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_spec_points_at_the_schema_and_meets_it(path):
    text, schema = path.read_text(), json.loads(schema_text())
    assert text.startswith("# yaml-language-server: $schema=spec.schema.json\n")
    jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text) | {"dtypes": ["fp64"]}, schema)
