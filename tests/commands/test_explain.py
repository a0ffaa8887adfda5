import json
from itertools import pairwise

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


def test_a_copy_is_the_same_whatever_the_kernel_and_is_quicker(explain):
    online, auto = (explain(stem, "8,512,256", "--json") for stem in ("ara_online_fp32", "auto"))
    assert online["copy_us"] == auto["copy_us"] < min(online["predicted_us"], auto["predicted_us"])


def test_the_tiling_gets_the_cores_and_the_l2_of_the_soc(explain):
    usual, small = (explain("auto", "1024,4096", "--json", *more) for more in ([], ["--soc", "ascend950pr-950z"]))
    assert small["machine"] == {"cores": 8, "clock_ghz": 1.65, "l2_mib": 16} and small["cores"] == 8
    assert (usual["tiling"]["bypassL2"], small["tiling"]["bypassL2"]) == (0, 1)
    assert small["copy_us"] > usual["copy_us"]


@pytest.mark.full
def test_chunks_are_compared(explain, capsys):
    words = ["--chunk", "r=16,a0=32", "--chunk", "r=64"]
    main(["explain", str(SPECS / "ara_online_fp32.yaml"), "--shape", "8,512,256", "--json", *words])
    narrow, wide = map(json.loads, capsys.readouterr().out.splitlines())
    assert (narrow["chunk"], narrow["tiling"]["rChunkFactor"]) == ({"r": 16, "a0": 32}, 16)
    assert narrow["tiling"]["tileA0Len"] <= 32 and wide["tiling"]["rChunkFactor"] == 64
    ranking = explain("ara_online_fp32", "8,512,256", *words).split("over a copy")[1]
    assert (ranking.index("r=64") < ranking.index("r=16")) == (wide["predicted_us"] < narrow["predicted_us"])


def test_text_says_which_kernel_and_why(explain):
    text = " ".join(explain("auto", "1,1000000,4").split())
    parts = ["split_online", "cores share each tile", "parts=", "####", "of 64", "floor", "us, limited by", "a copy"]
    assert all(part in text for part in [*parts, "not measurements"])
    assert "advice" not in text


@pytest.mark.full
def test_an_ordinary_logits_tensor_is_limited_by_memory(explain):
    report = explain("auto", "2048,151936", "--dtype", "bf16", "--json")
    assert report["limited_by"] == "memory" and report["predicted_us"] > report["busy_us"]["memory"]
    assert report["memory_bytes_read"] >= 2048 * 151936 * 2


def test_shapes_of_any_rank_give_a_line_each(capsys):
    def reports(*words):
        assert main(["explain", str(SPECS / "auto.yaml"), "--json", *words]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    plain = reports("--shape", "6,5,28", "--shape", "6,5", "--shape", "7", "--shape", "2,3,5,4")
    assert [report["shape"] for report in plain] == [[6, 5, 28], [6, 5, 1], [1, 7, 1], [30, 4, 1]]
    folded, first = reports("--axis", "-3", "--shape", "2x3x5x4x7", "--shape", "[5, 2, 3]")
    assert folded == plain[0] and first["shape"] == [1, 5, 6]


def test_an_edit_to_the_sources_is_costed(explain, tmp_path, capsys):
    assert main([str(SPECS / "ara_online_fp32.yaml"), "--out", str(tmp_path)]) == 0
    capsys.readouterr()
    kernel = next(tmp_path.rglob("softmax_v2_ara_online.h"))
    kernel.write_text(kernel.read_text().replace("xQueue.FreeTensor(", "PipeBarrier<PIPE_ALL>(), xQueue.FreeTensor("))
    usual, edited = (
        explain("ara_online_fp32", "1,8192,64", "--json", *more) for more in ([], ["--sources", str(tmp_path)])
    )
    assert edited["predicted_us"] > usual["predicted_us"]
    assert edited["busiest_core_bytes"] == usual["busiest_core_bytes"]


def test_the_trace_is_the_predicted_timeline(explain, tmp_path):
    report = explain("auto", "1,1000000,4", "--json", "--trace", str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert max(event["ts"] + event["dur"] for event in slices) == pytest.approx(report["predicted_us"], abs=0.01)
    assert len({event["pid"] for event in slices}) == report["cores"]
    assert {"launch", "SyncAll", *report["vector_functions_us"]} <= {event["name"] for event in slices}
    for before, after in pairwise(sorted(slices, key=lambda event: (event["tid"], event["ts"], event["dur"]))):
        assert before["tid"] != after["tid"] or before["ts"] + before["dur"] <= after["ts"] + 1e-9


def test_a_named_algorithm_is_told_when_another_suits_better(explain):
    assert "algorithm: auto" in explain("ara_online_fp32", "1,8192,64", "--json")["advice"]
    assert explain("ara_online_fp32", "2,16,64", "--json")["advice"] is None  # the launch is nearly all of it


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
        ("auto", "4,3 --axis 2", "axis 2 is out of range"),
        ("ara_online_fp16", "4,3 --backward", "no backward kernels"),
        ("auto", "4,3 --mask-shape 3", "has no `mask`"),
        ("auto", "4,3 --sources nowhere", "nowhere has no folder ascend950"),
        ("auto", "4,3 --trace nowhere/trace.json", "a folder that exists"),
        ("auto", "4,3 --shape 5,3 --trace trace.json", "one --shape"),
        ("auto", "4,3 --soc Ascend310P3", "no SoC of a supported chip"),
        ("auto", "4,3 --soc 910C", "Ascend910_9391"),
        ("auto", "4,3 --soc Ascend910B4 --target triton", "belongs to ascend910b"),
        ("ara_online_fp16", "4,3 --soc Ascend910B4", "has no target ascend910b"),
        ("auto", "4,3 --chunk r=64", "sizes its own chunks"),
        ("ara_online_fp16", "4,3 --chunk 64", "as in r=64,a0=32"),
        ("ara_online_fp16", "4,3 --chunk r=8,r=16", "once each"),
        ("ara_online_fp16", "4,3 --chunk r=0", "not a whole number"),
        ("ara_online_fp16", "4,3 --chunk r=100000", "the largest that fits"),
        ("ara_online_fp16", "4,3 --chunk r=8 --sources generated", "cannot go with --sources"),
        ("ara_online_fp16", "4,3 --chunk r=8 --chunk r=9 --trace trace.json", "one --chunk"),
        ("ar_full_load_fp32", "4,3 --chunk r=8", "holds all of R"),
        ("ar_full_load_fp32", "4,3 --chunk a0=8", "no A0 axis"),
        ("auto", "4,3 --target triton --trace trace.json", "needs an Ascend target"),
        ("ar_full_load_fp32", "2,3,4", "layout: ARA"),
        pytest.param("ar_full_load_fp32", "1,100000", "use `algorithm: online` or `auto`", marks=pytest.mark.full),
        ("log_prob", "1,2147483648", "with an index, R must be less than 2^31"),
        ("adjust_softmax_res", "2,3", "any other op"),
    ],
)
def test_what_cannot_be_explained_says_why(explain, stem, shape, cause):
    assert cause in explain(stem, *shape.split(), status=2)


def test_a_fused_op_reads_x_once_in_each_direction(explain):
    forward, backward = (explain("log_prob", "64,50257", "--json", *more) for more in ([], ["--backward"]))
    assert (forward["reads"], backward["reads"]) == (pytest.approx(1, abs=0.001), 1)
    assert 1.99 < backward["floor_bytes"] / forward["floor_bytes"] < 2.01
    report = explain("log_prob", "1,151936", "--target", "triton", "--json")
    assert (report["kernel"], report["reads"]) == ("split_online", 1)


@pytest.mark.full
def test_cross_entropy_includes_its_mean_unless_told_otherwise(explain):
    mean, none = (explain("cross_entropy", "8,19,4096", "--json", *more) for more in ([], ["--reduction=none"]))
    assert (
        none["reduction_us"] == 0 < mean["reduction_us"] == pytest.approx(mean["predicted_us"] - none["predicted_us"])
    )
    assert explain("cross_entropy", "8,19,4096", "--json", "--backward")["reduction_us"] > 0
    on_a_gpu = explain("cross_entropy", "64,512", "--target", "triton", "--json")
    assert [launch["name"] for launch in on_a_gpu["launches"]] == ["_resident_kernel", "_reduce_kernel"]
    assert "is for op: cross_entropy" in explain("log_prob", "64,512", "--reduction=sum", status=2)


@pytest.mark.full
def test_causal_rows_are_half_read_and_a_mask_has_its_own_shape(explain):
    square, wide = (explain("attention", shape, "--json") for shape in ("2,4,1024,1024", "2,4096,1,1024"))
    assert square["reads"] < 0.6 and wide["reads"] == 1 and square["mask_shape"] == [2, 1, 1024, 1024]
    padding = explain("attention", "2,4,1024,1024", "--mask-shape", "2,1,1,1024", "--json")
    assert padding["memory_bytes_read"] < square["memory_bytes_read"]
    assert "does not broadcast" in explain("attention", "4,8", "--mask-shape", "3,8", status=2)


@pytest.mark.full
def test_batch_invariant_is_why_one_core_takes_a_long_row(tmp_path, capsys):
    (tmp_path / "spec.yaml").write_text("dtypes: fp16\nbatch_invariant: true")
    assert main(["explain", str(tmp_path / "spec.yaml"), "--shape", "1,151936", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["cores"] == 1 and "`batch_invariant`" in report["why"]


def test_a_triton_backward_needs_autograd(explain):
    forward, backward = (
        explain("auto", "64,512", "--target", "triton", "--json", *more) for more in ([], ["--backward"])
    )
    assert forward["launches"][0]["name"] != backward["launches"][0]["name"]
    assert "autograd: true" in explain("ara_online_fp16", "64,512", "--target", "triton", "--backward", status=2)
