import json

import pytest
from support import SPECS

from codegen.cli import main


@pytest.fixture
def explain(capsys):
    def run(stem, shape, *more, status=0):
        assert main(["explain", str(SPECS / f"{stem}.yaml"), "--shape", shape, *more]) == status
        shown = capsys.readouterr()
        return json.loads(shown.out) if "--json" in more else shown.out + shown.err

    return run


def test_json_has_the_counts(explain):
    report = explain("ara_online_fp32", "64,256,64", "--json")
    size = 256 * 64 * 4
    assert (report["kernel"], report["cores"], report["reads"]) == ("ara_online", 64, 2)
    assert (report["busiest_core_bytes"], report["floor_bytes"]) == (3 * size, 2 * size)
    assert report["ub_buffers"] == {"xQueue": size, "yQueue": size, "xMaxBuf": 256, "xSumBuf": 256}
    assert report["ub_bytes"] == 64 * (2 * 128 * 4 + 2 * 128 * 4 + 8)
    assert 11 * 256 <= report["busiest_core_vector_cycles"] <= 12 * 256


def test_text_says_which_kernel_and_why(explain):
    text = " ".join(explain("auto", "4,2049,256").split())
    assert all(
        part in text for part in ["split_online", "cores share each tile", "parts=", "####", "64 of 64", "floor"]
    )
    assert "advice" not in text


def test_a_named_algorithm_is_told_when_another_suits_better(explain):
    assert "algorithm: auto" in explain("ara_online_fp32", "1,8192,64", "--json")["advice"]
    assert explain("ar_full_load_fp32", "583,931", "--json")["advice"] is None


def test_triton_launches_are_compiled(explain):
    report = explain("ara_online_fp16", "1,131072,64", "--target", "triton", "--json")
    assert [(launch["name"], launch["load_bits"]) for launch in report["launches"]] == [("_online_kernel", 128)]
    assert "split_online" in report["advice"]
    assert "_merge_kernel" in explain("auto", "1,131072,64", "--target", "triton")


@pytest.mark.parametrize(
    ("stem", "shape", "cause"),
    [
        ("auto", "4,0,3", "each at least 1"),
        ("auto", "4,two,3", "--shape takes"),
        ("auto", "100000,100000,2", "at most 2^32"),
        ("ar_full_load_fp32", "2,3,4", "layout: ARA"),
        ("ar_full_load_fp32", "1,100000", "use `algorithm: online` or `auto`"),
        ("adjust_softmax_res", "2,3", "takes a softmax spec"),
    ],
)
def test_what_cannot_be_explained_says_why(explain, stem, shape, cause):
    assert cause in explain(stem, shape, status=2)
