import json
import os
import sys
from types import SimpleNamespace

import pytest
from support import ROOT, program, shipped, spec_of, succeed

from codegen.bench import Options, bench
from codegen.bench.devices import find_device
from codegen.cli import main
from codegen.errors import CodegenError, InputError
from codegen.execute.triton import TritonProgram
from codegen.verify.triton import value_checks

# `bench` refuses the stand-in, so this hands it over as if it had been found. A model fault ends the process.
ON_THE_STAND_IN = """
import contextlib, itertools, json, sys
from pathlib import Path
import codegen
from codegen.bench import Options, bench, checks, devices, timing

stem, dtype, folder, most_checks, runs = json.loads(sys.argv[1])
spec = codegen.load_spec(f"{stem}.yaml" if "/" in stem else f"specs/{stem}.yaml")
module = codegen.torch_module(spec, "ascend950")
codegen.torch_module = lambda spec, target: module
right = getattr(module, spec.op)

def wrong(*arguments):
    return right(*arguments) * 1.01

def interrupted(x, *arguments):
    if x.shape[0] == 77:
        raise KeyboardInterrupt
    return right(x, *arguments)

timing.FLUSH_BYTES, timing.FEWEST_REPEATS, timing.EAGER_CALLS = 64, 2, 1
every = checks._checks
quick = lambda check: check.shape.size < 3000
checks._checks = lambda *arguments: itertools.islice(filter(quick, every(*arguments)), most_checks)
for name, shapes in runs.items():
    setattr(module, spec.op, globals()[name])
    options = Options(shapes, dtype=dtype, report=Path(folder, f"{name}.json"))
    with Path(folder, name).open("w") as out, contextlib.redirect_stdout(out), contextlib.suppress(KeyboardInterrupt):
        print("returned", bench(spec, options, devices.Device("ascend950", "npu", "a stand-in")))
"""


def on_the_stand_in(folder, stem, dtype, most_checks, **runs):
    """Each run is named after the function that takes the op's place. Returns what each printed and reported."""
    succeed(sys.executable, "-c", ON_THE_STAND_IN, json.dumps([stem, dtype, str(folder), most_checks, runs]), cwd=ROOT)
    return {name: ((folder / name).read_text(), json.loads((folder / f"{name}.json").read_text())) for name in runs}


def test_it_checks_then_times_beside_the_prediction(tmp_path):
    shapes = {"right": ["3,40,5", "6,70"], "wrong": ["6,70"], "interrupted": ["6,70", "77,70"]}
    runs = on_the_stand_in(tmp_path, "auto", "fp32", 5, **shapes)
    printed, report = runs["right"]
    assert "returned True" in printed
    assert (report["device"], report["target"], report["finished"]) == ("a stand-in", "ascend950", True)
    assert report["spec"]["op"] == "softmax" and {"torch", "torch_npu", "softmax-codegen"} <= set(report["versions"])
    assert len(report["checks"]) == 5 and all(row["error_over_bound"] <= 1 for row in report["checks"])
    passes = [(row["shape"], row["pass"]) for row in report["times"]]
    assert passes == [(shape, name) for shape in ([3, 40, 5], [6, 70]) for name in ("forward", "backward")]
    for row in report["times"]:
        assert row["speedup"] == pytest.approx(row["pytorch_us"] / row["ours_us"])
        assert f"{row['ours_us']:9.1f}  {row['predicted_us']:9.1f}  {row['pytorch_us']:9.1f}" in printed

    printed, report = runs["wrong"]
    assert "FAILED: 3 of" in printed and "returned False" in printed
    assert "[wrong-value]" in report["checks"][-1]["failure"] and not report["times"]

    _, report = runs["interrupted"]
    assert len(report["times"]) == 2 and not report["finished"]


@pytest.mark.full
@pytest.mark.parametrize("stem", ["auto", "log_prob", "cross_entropy", "attention"])
def test_the_small_cases_of_each_op_pass_on_the_stand_in(tmp_path, stem):
    printed, report = on_the_stand_in(tmp_path, stem, "bf16", None, right=["2,3,8,40"])["right"]
    assert "returned True" in printed, printed
    assert [row["pass"] for row in report["times"] if row["predicted_us"] > 0] == ["forward", "backward"]


@pytest.mark.full
@pytest.mark.parametrize("op", ["log_prob", "cross_entropy"])
def test_the_function_from_hidden_states_is_checked_and_timed(tmp_path, op):
    printed, report = on_the_stand_in(tmp_path, f"examples/linear_{op}", "bf16", None, right=["8,40"])["right"]
    assert "returned True" in printed and f"linear_{op}: options" in printed, printed
    assert [row["pass"] for row in report["times"]] == ["forward", "backward", "linear"]
    assert report["times"][-1]["ours_us"] > 0 and "predicted_us" not in report["times"][-1]


TIMED_ON_THE_INTERPRETER = """
import sys, types
from support import spec_of
from codegen.bench import devices, shapes, times, timing

def once(call):
    call()
    return timing.Time(1)

times.Timer = lambda device: types.SimpleNamespace(cold=once, eager=once)
for layout in ({}, {"res_layout": "NZ"}, {"max_layout": "row"}):
    spec = spec_of(op="adjust_softmax_res", dtypes="fp16", adjust="{from: lowest, to: 0}", **layout)
    (row,) = times.rows(spec, devices.Device("triton", "cpu", ""), spec.dtypes, [shapes.Tensor((5, 32), 1)])
    print(row.get("pass") or row)
"""


@pytest.mark.full
def test_adjust_softmax_res_is_timed_in_each_layout():
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": str(ROOT / "tests")}
    assert succeed(sys.executable, "-c", TIMED_ON_THE_INTERPRETER, cwd=ROOT, env=environment) == "forward\n" * 3


@pytest.mark.parametrize(("where", "has_them"), [("Triton's interpreter", True), ("a GPU", False)])
def test_views_that_span_gigabytes_are_checked_only_on_the_cpu(monkeypatch, where, has_them):
    monkeypatch.setattr(TritonProgram, "where", lambda _: where)
    spec = shipped("auto")
    checks = value_checks(program(spec, "triton"), spec.dtypes[0])
    assert any("far " in check.name for check in checks) == has_them


def test_with_no_device_it_says_why_and_exits_2(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.setitem(sys.modules, "torch_npu", None)
    assert main(["bench", str(ROOT / "specs/auto.yaml"), "--report", str(tmp_path / "report.json")]) == 2
    said = capsys.readouterr().err
    assert "found none" in said and "ascend950: torch_npu cannot be imported" in said and "interpreter" in said
    assert not os.listdir(tmp_path)


def test_an_npu_is_taken_only_for_its_own_target(monkeypatch):
    npu = SimpleNamespace(is_available=lambda: True, get_device_name=lambda: "Ascend910B2")
    monkeypatch.setitem(sys.modules, "torch_npu", torch_npu := SimpleNamespace(npu=npu))
    spec = shipped("auto")
    assert find_device(spec, spec.targets).target == "ascend910b"
    with pytest.raises(CodegenError, match="the NPU is Ascend910B2"):
        find_device(spec, ("ascend950",))
    with pytest.raises(CodegenError, match="torch_npu: true"):
        find_device(spec_of(algorithm="auto"), ("ascend910b",))
    torch_npu.IS_STAND_IN = True
    with pytest.raises(CodegenError, match="stand-in"):
        find_device(spec, ("ascend910b",))


@pytest.mark.parametrize(
    ("stem", "options", "said"),
    [
        ("auto", Options(["4,0"]), "--shape takes"),
        ("auto", Options(axis=1), "so it needs one"),
        ("auto", Options(dtype="fp8"), "no dtype 'fp8'"),
        ("auto", Options(report=ROOT / "absent" / "report.json"), "--report must be a file"),
        ("attention", Options(["4,5,6"], axis=1), "last"),
        ("attention", Options(["4"]), "queries and keys"),
        ("adjust_softmax_res", Options(["4,5,6"]), "m,k"),
    ],
)
def test_bad_options_are_refused_before_a_device_is_sought(stem, options, said):
    with pytest.raises(InputError, match=said):
        bench(shipped(stem), options)


def test_an_nz_result_needs_whole_blocks_of_columns():
    spec = spec_of(op="adjust_softmax_res", dtypes="fp16", adjust="{from: lowest, to: 0}", res_layout="NZ")
    with pytest.raises(InputError, match="multiple of 16; not 20"):
        bench(spec, Options(["4,20"]))
