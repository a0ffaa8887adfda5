import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import spec_of

import codegen
from codegen import SpecError
from codegen.spec.document import MAX_BYTES

BAD = Path(__file__).parent / "bad"


@pytest.mark.parametrize("name", sorted(path.name for path in BAD.glob("*.yaml")))
def test_a_bad_spec_gets_its_exact_message(name, monkeypatch):
    monkeypatch.chdir(BAD)
    with pytest.raises(SpecError) as error:
        codegen.load_spec(name)
    assert f"{error.value}\n" == Path(name).with_suffix(".txt").read_text(encoding="utf-8")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SpecError, match=r"gone\.yaml: cannot read the spec: No such file"):
        codegen.load_spec(tmp_path / "gone.yaml")


@pytest.mark.parametrize("algorithm", ["online", "recompute"])
@pytest.mark.parametrize("layout", ["ARA", "AR"])
@pytest.mark.parametrize(
    "line",
    [
        *(f"op: {op}" for op in ("logsumexp", "log_prob", "cross_entropy")),
        *(f"mask: {kind}" for kind in ("keep", "add")),
        *(f"{key}: true" for key in ("scale", "causal", "batch_invariant")),
    ],
)
def test_what_needs_auto_says_only_that_beside_a_chunk(line, layout, algorithm):
    with pytest.raises(SpecError, match=r"\A.* works only with algorithm: auto; write that instead\Z"):
        spec_of(f"dtypes: fp16\n{line}\nlayout: {layout}\nalgorithm: {algorithm}\nchunk: {{r: 100000}}")


def bomb(line):
    return "a0: &a0 {x: y}\n" + "".join(line.format(n=n, refs=", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * MAX_BYTES + "\ndtypes: fp16", "over 64 KiB"),
        ("dtypes: " + "[" * 30000, "nested over 16 deep"),
        ("- " * 30000, "nested over 16 deep"),
        ("dtypes: [" + "a," * 30000 + "]", "over 2000 values"),
        (bomb("a{n}: &a{n} [{refs}]\n"), "over 2000 values"),
        (bomb("a{n}: &a{n} {{<<: [{refs}]}}\n"), "over 2000 values"),
        ("&a {<<: *a}", "nested over 16 deep"),
    ],
    ids=["size", "flow nesting", "block nesting", "length", "aliases", "merges", "merges itself"],
)
def test_input_past_a_limit_is_refused(text, cause):
    with pytest.raises(SpecError, match=cause):
        spec_of(text)


def loads_or_explains(content):
    try:
        spec = spec_of(content)
    except SpecError as error:
        assert all(re.match(r".*spec\.yaml:\d+:\d+: \S", line) for line in str(error).split("\n"))
    else:
        assert codegen.generate(spec)


KEYS = ["op", "layout", "algorithm", "dtypes", "chunk", "targets", "adjust", "autograd", "name", "source", "<<"]
KEYS += ["r", "a0", "from", "to", "input", "output", "res", "max", "max_layout", "res_layout"]
KEYS += ["entropy", "scale", "mask", "causal", "batch_invariant", "linear", "torch_npu"]
WORDS = ["fp16", "bf16", "fp32", "online", "AR", "NZ", "a2", "triton", "adjust_softmax_res", "log_softmax", "lowest"]
WORDS += ["logsumexp", "log_prob", "cross_entropy", "keep", "add", "none"]
WORDS += ["-.inf", ".nan", "1e999", "3.5e38", "0xFBFF", "0x", "128", "-1"]
WORDS += ["true", "~", "''", "*a", "&a x", "!!binary a"]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3).map(
            lambda entries: "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"
        )
    ),
    max_leaves=5,
)
SEEDED = settings(max_examples=400, derandomize=True, deadline=None, database=None)


@SEEDED
@given(st.binary(max_size=60) | st.text("abd:-[]{},&*!|>'\"#?%@\\ \n\t", max_size=40).map(str.encode))
@example(b'dtypes: "\\UFFFFFFFF"')
@example(b'"\\ud800": "\\ud800\\n"')
@example(b"\xff\xfe\x00\xd8")
def test_any_bytes_give_a_spec_or_a_spec_error(raw):
    loads_or_explains(raw)


@SEEDED
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
@example({"adjust": "{from: 1e-45, to: .nan}"})
@example({"op": "adjust_softmax_res", "adjust": "{from: 1e999, to: 3.5e38}"})
def test_any_keys_and_values_give_a_spec_or_a_spec_error(entries):
    loads_or_explains("".join(f"{key}: {value}\n" for key, value in ({"dtypes": "fp16"} | entries).items()))
