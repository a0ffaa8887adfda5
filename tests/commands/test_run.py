import importlib.util
import os
import pickle

import ml_dtypes
import numpy as np
import pytest
from support import SPECS, command, compared, shipped, spec_of

import codegen
from codegen import CodegenError
from codegen.arrays import rounded
from codegen.cli import main

TARGETS = ["ascend950", "triton"]


def softmax(x, axis):
    exps = np.exp(x.astype(np.float64) - x.max(axis, keepdims=True))
    return exps / exps.sum(axis, keepdims=True)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.fixture
def run_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda stem, *more: main(
        ["run", str(SPECS / f"{stem}.yaml"), "--input", "x.npy", "--output", "y.npy", *more]
    )


@pytest.mark.parametrize("target", TARGETS)
def test_the_template_example_is_inside_the_bounds(run_file, target):
    spec = shipped("ara_online_fp16")
    pair, x = spec.dtypes[0], 3 * noise(4, 2049, 256)
    np.save("x.npy", x)
    assert run_file("ara_online_fp16", "--target", target) == 0
    y = np.load("y.npy")
    assert y.dtype == np.float16
    assert compared(spec, pair, rounded(x, pair.input), y).passed


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("stem", "default"), [("ara_online_fp32", 1), ("ar_full_load_fp32", -1)])
def test_any_rank_and_axis(target, stem, default):
    spec, x = shipped(stem), noise(2, 3, 4, 5)
    for axis in (None, 0, 2, -1):
        np.testing.assert_allclose(
            codegen.run(spec, x, target, axis), softmax(x, default if axis is None else axis), 2e-5
        )
    np.testing.assert_allclose(codegen.run(spec, x.ravel(), target), softmax(x.ravel(), 0), 2e-5)
    assert codegen.run(spec, np.float32(3), target) == 1
    for shape in [(10, 0), (0, 5), (2, 0, 3), (2, 3, 0)]:
        assert codegen.run(spec, np.empty(shape), target, axis=1).shape == shape


def test_the_input_type_picks_the_pair():
    spec, x = shipped("auto"), noise(2, 5)
    for given, result in [("f2", "f2"), ("f4", "f4"), ("f8", "f4"), (ml_dtypes.bfloat16, ml_dtypes.bfloat16)]:
        assert codegen.run(spec, x.astype(given), "triton").dtype == result
    np.testing.assert_allclose(codegen.run(spec, x, dtype="fp16_fp32"), softmax(x.astype("f2"), 1), 2e-5)


@pytest.mark.parametrize("kind", ["<f2", ">f2", ">f4", "<f8", ">f8", np.longdouble])
@pytest.mark.parametrize("order", "CF")
def test_npy_files_in_any_float_type_order_and_endianness(run_file, kind, order):
    x = noise(3, 7, 5).astype(np.float16)
    np.save("x.npy", x.astype(kind, order=order))
    assert run_file("ara_online_fp32") == 0
    np.testing.assert_allclose(np.load("y.npy"), softmax(x, 1), 2e-5)


def test_bf16_is_saved_as_float32(run_file):
    np.save("x.npy", np.zeros((1, 3)))
    assert run_file("ara_online_bf16") == 0
    assert np.load("y.npy").tolist() == [[0.333984375] * 3]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def truncated(file):
    np.save(file, noise(100))
    file.truncate(200)


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda file: np.save(file, np.array([Trap()])), "pickled objects"),
        (lambda file: pickle.dump(Trap(), file), "not a .npy file"),
        (lambda file: np.savez(file, noise(3)), ".npz archive"),
        (lambda file: None, "is empty"),
        (truncated, "cannot be read as an array"),
        (lambda file: np.save(file, np.arange(3)), "type int64"),
        (lambda file: np.save(file, np.zeros(3, complex)), "type complex128"),
        (lambda file: np.save(file, np.zeros(3, ml_dtypes.bfloat16)), "save it as float32"),
    ],
)
def test_other_files_are_refused_by_cause(run_file, capsys, save, cause):
    with open("x.npy", "wb") as file:
        save(file)
    assert run_file("ara_online_fp32") == 2
    assert cause in capsys.readouterr().err
    assert os.listdir() == ["x.npy"]


@pytest.mark.parametrize(
    ("stem", "shape", "options", "cause"),
    [
        ("ara_online_fp32", (2, 3), {"axis": 2}, "axis 2 is out of range"),
        ("ara_online_fp32", (2, 3), {"target": "a2"}, "has no target ascend910b"),
        ("ara_online_fp32", (2, 3), {"target": "310p"}, "310P is not supported"),
        ("ara_online_fp32", (2, 3), {"dtype": "fp16"}, "choose fp32"),
        ("ar_full_load_fp32", (1, 65537), {"target": "ascend950"}, "use `algorithm: online` or `auto`"),
        ("ar_full_load_fp32", (1, 65537), {"target": "triton"}, "use `algorithm: online` or `auto`"),
        ("adjust_softmax_res", (2, 3), {}, "--max"),
        ("adjust_softmax_res", (2, 3), {"max": np.zeros(2)}, r"max must be \[2, 8\]"),
    ],
)
def test_what_cannot_run_says_why(stem, shape, options, cause):
    with pytest.raises(CodegenError, match=cause):
        codegen.run(shipped(stem), np.zeros(shape), **options)


def test_a_type_that_several_pairs_lack_is_not_guessed():
    with pytest.raises(CodegenError, match="takes fp16 or bf16, not float32"):
        codegen.run(spec_of(dtypes="[fp16, bf16]"), noise(2, 3))


def test_missing_tools_are_named(tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", noise(2, 3))
    files = ["--input", tmp_path / "x.npy", "--output", tmp_path / "y.npy"]
    done = command("run", SPECS / "auto.yaml", *files, env=os.environ | {"PATH": str(tmp_path)})
    assert (done.returncode, "needs g++" in done.stderr) == (2, True)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(CodegenError, match="pip install torch triton"):
        codegen.run(shipped("auto"), noise(2, 3), "triton")


@pytest.mark.parametrize("target", [*TARGETS, pytest.param("ascend910b", marks=pytest.mark.full)])
def test_adjust_softmax_res_gives_the_known_answer(target):
    x = np.arange(256, dtype=np.float32).reshape(32, 8)
    res, maxima = codegen.run(shipped("ara_online_fp32"), x), np.repeat(x.max(1, keepdims=True), 8, axis=1)
    np.testing.assert_allclose(res[:, [0, -1]], [[0.0005766128, 0.63233274]] * 32, 1e-6)
    for source, rows in [("0xFF7FFFFF", []), ("15", [1])]:
        spec = spec_of(op="adjust_softmax_res", dtypes="fp32", adjust=f"{{from: {source}, to: 0}}")
        got, matched = codegen.run(spec, res, target, max=maxima)
        want = res.copy()
        want[rows] = 0
        assert (got.tolist(), matched) == (want.tolist(), bool(rows))


def test_the_command_takes_the_maxima_and_reports_a_match(run_file, capsys):
    np.save("x.npy", np.ones((2, 3), np.float16))
    np.save("max.npy", np.array([[-65504] * 16, [1] * 16], np.float16))
    assert run_file("adjust_softmax_res", "--max", "max.npy") == 0
    assert np.load("y.npy").tolist() == [[0] * 3, [1] * 3]
    assert "matched: true" in capsys.readouterr().out
