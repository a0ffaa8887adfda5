"""`run` with an index, a scale and a mask."""

import numpy as np
import pytest
from support import ROOT, SPECS, shipped, spec_of

import codegen
from codegen import CodegenError
from codegen.cli import main

TARGETS = ["ascend950", "triton"]
X = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)


def log_softmax(z, axis):
    z = z.astype(np.float64)
    return z - np.logaddexp.reduce(z, axis, keepdims=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("axis", [0, 2, -1])
def test_log_prob_on_any_axis(target, axis):
    index = np.random.default_rng(1).integers(X.shape[axis], size=np.delete(X.shape, axis), dtype=np.int32)
    found = codegen.run(shipped("log_prob"), X, target, axis, index=index, scale=0.5, ignore_index=1)
    logs, counts = log_softmax(0.5 * X, axis), index != 1
    want = {
        "log_prob": np.take_along_axis(logs, np.expand_dims(index, axis), axis).squeeze(axis),
        "logsumexp": np.logaddexp.reduce(0.5 * X, axis),
        "entropy": -(np.exp(logs) * logs).sum(axis),
    }
    assert found._fields == tuple(want)
    np.testing.assert_allclose(found, [each * counts for each in want.values()], atol=2e-5)


@pytest.mark.parametrize("target", TARGETS)
def test_log_prob_with_several_indices(target, tmp_path, capsys):
    index = np.random.default_rng(1).integers(4, size=(2, 3, 2, 5))
    np.save(tmp_path / "x.npy", X), np.save(tmp_path / "index.npy", index)
    words = f"--input {tmp_path}/x.npy --index {tmp_path}/index.npy --output {tmp_path}/out.npz --target {target}"
    assert (
        main(["run", str(SPECS / "log_prob.yaml"), *words.split(), "--axis=-2", "--scale=2", "--ignore-index=1"]) == 0
    )
    assert "each [2, 3, 5] float32, but log_prob is [2, 3, 2, 5]" in capsys.readouterr().out
    found, counts = np.load(tmp_path / "out.npz"), index != 1
    np.testing.assert_allclose(
        found["log_prob"], np.take_along_axis(log_softmax(2 * X, 2), index, 2) * counts, atol=2e-5
    )
    np.testing.assert_allclose(found["logsumexp"], np.logaddexp.reduce(2 * X, 2) * counts.any(2), atol=2e-5)


def test_cross_entropy_gives_each_slices_loss_and_logsumexp_one_array():
    losses = codegen.run(shipped("cross_entropy"), [[1.0, 2], [1e8, 1e8], [7, 7]], "triton", index=[0, 0, -100])
    np.testing.assert_allclose(losses, [1.3132617, 0.6931472, 0], 1e-6)
    assert codegen.run(spec_of(op="logsumexp", dtypes="fp32"), [3.0, -np.inf], "triton") == 3


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("sizes", [None, (), (5,), (4, 1), (2, 1, 4, 5), (3, 1, 5)], ids=str)
def test_a_mask_broadcasts(target, sizes):
    mask = None if sizes is None else np.random.default_rng(2).random(sizes) < 0.3
    hidden = ~np.tri(4, 5, 1, bool) | (False if mask is None else mask)
    with np.errstate(invalid="ignore"):
        want = np.nan_to_num(np.exp(log_softmax(np.where(hidden, -np.inf, 2 * X), -1)))
    np.testing.assert_allclose(codegen.run(shipped("attention"), X, target, scale=2, mask=mask), want, 2e-5)


INDEX = np.zeros((2, 4, 5), int)


@pytest.mark.parametrize(
    ("stem", "options", "cause"),
    [
        ("log_prob", {}, "also `index`, or --index"),
        (
            "log_prob",
            {"index": INDEX + 3 * (np.arange(40).reshape(2, 4, 5) == 27)},
            r"index\[1, 1, 2\] is 3, .*\[0, 3\)",
        ),
        ("log_prob", {"index": INDEX - 1}, "is -1, .* 39 more"),
        ("log_prob", {"index": INDEX + 2**32}, "is 4294967296"),
        ("log_prob", {"index": INDEX - 100, "ignore_index": 0}, "is -100"),
        ("log_prob", {"index": INDEX[0]}, r"index must be \[2, 4, 5\], which is x without axis 1, .* --axis"),
        ("log_prob", {"index": [[0], [0, 1]]}, "index is no array"),
        ("log_prob", {"index": INDEX, "axis": (0, 1)}, "axis must be one integer"),
        ("log_prob", {"index": INDEX, "dtype": np.float32}, "choose bf16 or fp32"),
        ("log_prob", {"index": INDEX, "target": -1}, "unknown target '-1'"),
        ("log_prob", {"index": INDEX * 1.0}, "must hold integers"),
        ("log_prob", {"index": INDEX, "ignore_index": 2**63}, "fits int64"),
        *(("log_prob", {"index": INDEX, "scale": bad}, "scale must be") for bad in (0, -1, np.nan, 1e39, 1e-37, "2")),
        ("log_prob", {"index": INDEX, "mask": X > 0}, "that is for op: softmax or log_softmax"),
        ("cross_entropy", {"index": INDEX, "softcap": 30}, "add `softcap: true`"),
        ("log_prob", {"index": INDEX, "label_smoothing": 0.1}, "that is for op: cross_entropy"),
        ("cross_entropy", {"index": INDEX, "scale": 2}, "add `scale: true`"),
        ("auto", {"index": INDEX}, "that is for op: log_prob or cross_entropy"),
        ("auto", {"mask": X > 0}, "add `mask: keep`"),
        ("attention", {"mask": X}, "not bool"),
        ("attention", {"mask": np.ones(4, bool)}, "does not broadcast"),
        ("attention", {"axis": 1}, "need the last axis"),
        ("attention", {"sources": "nowhere"}, "nowhere has no folder"),
    ],
)
def test_a_bad_argument_says_what_to_change(stem, options, cause):
    with pytest.raises(CodegenError, match=cause):
        codegen.run(shipped(stem), X, **options)


@pytest.mark.parametrize(
    ("keys", "x", "options", "cause"),
    [
        ({}, [[0, 1], [-1e9, 1e5]], {}, r"x\[1, 1\] is 100000, which is infinite in float16"),
        ({}, [[-1e5, -2e5]], {}, r"x\[0, 0\] is -100000"),
        ({"op": "logsumexp"}, [[0, 1e5]], {}, r"x\[0, 1\] is 100000"),
        ({"mask": "add"}, np.zeros((3, 2)), {"mask": [0, 1e39]}, r"mask\[1\] is 1e\+39"),
    ],
)
def test_a_value_that_rounding_would_turn_into_nan_is_named(keys, x, options, cause):
    with pytest.raises(CodegenError, match=cause):
        codegen.run(spec_of(dtypes="fp16", targets="triton", **keys), np.array(x, float), **options)


def test_a_value_may_overflow_where_that_spoils_nothing():
    spec = spec_of(dtypes="fp16", targets="triton", mask="drop")
    y = codegen.run(spec, [[0, -1e9, 1e5], [np.nan, -1e9, 0]], mask=[False, False, True])
    np.testing.assert_array_equal(y, [[1, 0, 0], [np.nan] * 3])


def test_an_added_mask_is_not_rounded_to_the_type_of_x():
    spec = spec_of(dtypes="fp16", targets="triton", mask="add")
    np.testing.assert_allclose(codegen.run(spec, np.zeros(2), mask=[4096.0, 4097]), [0.26894, 0.73106], 1e-3)


def test_an_empty_axis_is_named_before_the_index_is_judged():
    with pytest.raises(CodegenError, match="nothing to reduce"):
        codegen.run(shipped("log_prob"), np.zeros((2, 0)), index=[0, 0])


def test_a_mask_of_0_and_1_is_not_sent_to_be_added():
    with pytest.raises(CodegenError, match="floating-point type; for a mask of 0 and 1, use `mask: keep`"):
        codegen.run(spec_of(mask="add"), X, mask=np.ones(5, int))


@pytest.mark.parametrize("function", [codegen.generate, codegen.torch_module, lambda spec: codegen.run(spec, X)])
def test_a_path_in_place_of_a_spec_is_named(function):
    with pytest.raises(CodegenError, match="takes what load_spec returns, not a str"):
        function("specs/auto.yaml")


def test_the_command_writes_several_results_as_one_npz(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", [[0, 2, -np.inf]])
    np.save("index.npy", [1])
    words = ["run", str(SPECS / "log_prob.yaml"), "--input", "x.npy", "--index", "index.npy", "--scale", "0.5"]
    assert main([*words, "--output", "y.npy"]) == 2 and ".npz" in capsys.readouterr().err
    assert main([*words, "--output", "y.npz"]) == 0
    saved = {name: round(array.item(), 4) for name, array in np.load("y.npz").items()}
    assert saved == {"log_prob": -0.3133, "logsumexp": 1.3133, "entropy": 0.5822}


def test_the_command_runs_edited_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = ROOT / "generated/ara_online_fp16/triton/softmax_ara_online.py"
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / module.name).write_text(module.read_text().replace("= 1 / x_sum", "= 3 / x_sum"))
    np.save("x.npy", np.zeros((1, 2)))
    words = ["--target", "triton", "--sources", ".", "--input", "x.npy", "--output", "y.npy"]
    assert main(["run", str(SPECS / "ara_online_fp16.yaml"), *words]) == 0
    assert np.load("y.npy").tolist() == [[1.5, 1.5]]


def test_it_says_that_it_leaves_out_the_linear_function(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.zeros((2, 4), np.float32))
    np.save("index.npy", np.array([1, 3]))
    words = ["run", str(ROOT / "examples/linear_log_prob.yaml"), "--input", "x.npy", "--index", "index.npy"]
    assert main([*words, "--output", "results.npz"]) == 0
    assert "acts on the kernels alone" in capsys.readouterr().err
    np.testing.assert_allclose(np.load("results.npz")["log_prob"], -np.log(4), rtol=1e-6)
