import ast
import os
import shutil
import sys

import pytest
from support import ROOT, SPECS, command, snapshot, succeed

from codegen import output
from codegen.cli import main

SPEC = "algorithm: online\ndtypes: fp16\n"
ENTRY = "generated/a/ascend950/softmax_ara_online_fp16.asc"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory with a.yaml and its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text(SPEC)
    assert main(["a.yaml"]) == 0
    return tmp_path


def test_the_committed_output_is_current():
    done = command("specs", "--check")
    assert done.returncode == 0, done.stdout
    assert {path.name for path in (ROOT / "generated").iterdir()} == {path.stem for path in SPECS.glob("*.yaml")}


def test_output_is_the_same_from_any_folder(tmp_path):
    done = command(SPECS / "auto.yaml", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT), "LC_ALL": "C"})
    assert done.stdout == "generated/auto: 31 written, 0 unchanged, 0 removed\n"
    committed = {
        path: data for path, data in snapshot(ROOT / "generated/auto").items() if "__pycache__" not in path.parts
    }
    assert snapshot(tmp_path / "generated/auto") == committed


def test_generating_imports_nothing_heavy(tmp_path):
    script = f"import sys, codegen.cli; codegen.cli.main(['specs', '--out', {str(tmp_path)!r}]); print(*sys.modules)"
    assert not {"numpy", "torch", "triton", "rich"} & set(succeed(sys.executable, "-c", script, cwd=ROOT).split())


def test_unchanged_files_keep_their_time_stamps(home, capsys):
    os.utime(ENTRY, (1, 1))
    assert main(["a.yaml"]) == 0
    assert os.stat(ENTRY).st_mtime == 1
    assert capsys.readouterr().out.endswith("generated/a: 0 written, 11 unchanged, 0 removed\n")


def test_only_our_own_left_over_files_are_removed(home):
    (home / "generated/a/ascend950/notes.txt").write_text("mine")
    (home / "a.yaml").write_text(SPEC + "targets: triton\n")
    assert main(["a.yaml"]) == 0
    assert [path.name for path in (home / "generated/a/ascend950").iterdir()] == ["notes.txt"]


def test_a_file_without_our_header_is_never_overwritten(home, capsys):
    (home / ENTRY).write_text("// mine\n")
    (home / "a.yaml").write_text(SPEC + "chunk: {r: 64}\n")
    before = snapshot(home)
    assert main(["a.yaml"]) == 2
    assert f"{ENTRY}: was not written by softmax-codegen" in capsys.readouterr().err
    assert snapshot(home) == before


def test_check_shows_changed_missing_and_left_over_files_and_writes_nothing(home, capsys):
    assert main(["a.yaml", "--check"]) == 0
    shutil.copy(ENTRY, "generated/a/old.asc")
    os.remove("generated/a/triton/softmax_ara_online.py")
    with open(ENTRY, "a") as file:
        file.write("// an edit\n")
    before = snapshot(home)
    assert main(["a.yaml", "--check"]) == 1
    shown = capsys.readouterr().out
    assert all(text in shown for text in ["-// an edit", "old.asc (left over)", "softmax_ara_online.py (missing)"])
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.yaml", "dtypes: fp8", "b.yaml:1:9: dtypes: unknown dtype"),
        ("A.yml", SPEC, "has the same stem"),
        ("...yaml", SPEC, "cannot name an output folder"),
    ],
)
def test_one_bad_spec_means_that_nothing_is_written(home, capsys, name, text, cause):
    (home / name).write_text(text)
    assert main(["a.yaml", name, "--out", "fresh"]) == 2
    assert cause in capsys.readouterr().err
    assert not (home / "fresh").exists()


@pytest.mark.parametrize("failing", [1, 3, 12])
def test_a_failed_write_leaves_the_old_output_whole(home, monkeypatch, capsys, failing):
    (home / "a.yaml").write_text("algorithm: online\ndtypes: bf16\n")
    (home / "b.yaml").write_text(SPEC)
    before, replace, calls = snapshot(home), os.replace, []

    def full_disk(source, destination):
        calls.append("generated" in str(destination))
        if calls[-1] and sum(calls) == failing:
            raise OSError(28, "No space left on device", str(destination))
        replace(source, destination)

    monkeypatch.setattr(output.os, "replace", full_disk)
    assert main(["."]) == 2
    assert "No space left on device" in capsys.readouterr().err
    assert snapshot(home) == before


@pytest.mark.parametrize(
    "stem", ["my spec \u7b97\u5b50", "x\nimport os", "coding=utf-7 +AAo-", "a\\", "{{ 1 }} $(x) *"]
)
def test_a_file_name_stays_in_the_header(home, stem):
    (home / f"{stem}.yml").write_text(SPEC)
    assert main([f"{stem}.yml"]) == 0
    odd, plain = snapshot(home / "generated" / stem), snapshot(home / "generated/a")
    assert odd.keys() == plain.keys()
    for path, data in odd.items():
        if data:
            *header, body = data.split(b"\n", 2)
            assert body == plain[path].split(b"\n", 2)[2]
            assert not any(line.endswith(b"\\") for line in header)
            if path.suffix == ".py":
                assert ast.dump(ast.parse(data)) == ast.dump(ast.parse(plain[path]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.yaml"], "No such file"),
        (["verfy", "a.yaml"], "did you mean verify?"),
        (["generated"], "has no .yaml or .yml file"),
        (["a.yaml", "--out", "a.yaml"], "a.yaml: File exists"),
    ],
)
def test_bad_usage_is_status_2(home, capsys, words, cause):
    assert main(words) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("words", [[], ["run"], ["verify"], ["explain"]])
def test_help_has_examples(words):
    assert "examples:\n  softmax-codegen" in command(*words, "--help").stdout


def test_version():
    assert command("--version").stdout == "softmax-codegen 0.1.0\n"
