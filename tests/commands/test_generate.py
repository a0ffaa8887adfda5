import ast
import os
import re
import shutil
import sys

import pytest
from homes import ANYWHERE, SPEC
from support import ROOT, SPECS, command, shipped, snapshot, succeed

from codegen import generate, load_spec
from codegen.cli import main

ENTRY = "generated/a/ascend950/softmax_ara_online_fp16.asc"


def test_the_committed_output_is_current():
    done = command("specs", "--check")
    assert done.returncode == 0, done.stdout
    assert {path.name for path in (ROOT / "generated").iterdir()} == {path.stem for path in SPECS.glob("*.yaml")}


def test_output_is_the_same_from_any_folder(tmp_path):
    done = command(SPECS / "auto.yaml", cwd=tmp_path, env=ANYWHERE | {"LC_ALL": "C"})
    assert done.stdout == f"generated/auto: {len(generate(shipped('auto')))} written, 0 unchanged, 0 removed\n"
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
    assert re.fullmatch(r"generated/a: 0 written, \d+ unchanged, 0 removed\n", capsys.readouterr().out)


def test_what_is_written_is_what_generate_returns(home):
    written = {path.as_posix(): data.decode() for path, data in snapshot(home / "generated/a").items() if data}
    assert written == generate(load_spec("a.yaml"))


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


def paste_the_command(path, folder):
    line = path.read_text().splitlines()[1].split("To regenerate: ")[1]
    path.unlink()
    succeed("sh", "-c", line, cwd=folder, env=ANYWHERE)
    assert path.exists()
    return line


def test_the_committed_headers_name_the_spec_from_the_root():
    for path in (ROOT / "generated/ara_online_fp16").rglob("*.*"):
        if "__pycache__" not in path.parts:
            assert path.read_text().splitlines()[1].endswith(": python -m codegen specs/ara_online_fp16.yaml")
            assert (SPECS.parent / path.read_text().splitlines()[2].split(" Template: ")[1]).is_file()


@pytest.mark.parametrize("name", ["my kernels/b.yaml", "-b.yaml", "it's $(touch x)\n\u7b97.yml"])
def test_the_command_in_the_header_can_be_pasted(home, name):
    (home / name).parent.mkdir(exist_ok=True)
    (home / name).write_text(SPEC)
    assert main([f"./{name}"]) == 0
    paste_the_command(home / "generated" / (home / name).stem / "README.md", home)
    assert not (home / "x").exists()


def test_no_path_of_the_machine_reaches_the_output(home):
    for path in (home / "a.yaml", f"../{home.name}/a.yaml"):
        assert generate(load_spec(path)) == generate(load_spec("a.yaml"))


def test_moving_a_spec_is_no_fault_and_no_edit(home, capsys):
    os.renames("a.yaml", "elsewhere/a.yaml")
    assert main(["elsewhere", "--check"]) == 0
    assert main(["elsewhere"]) == 0
    assert capsys.readouterr().err == ""
    assert paste_the_command(home / ENTRY, home) == "python -m codegen elsewhere/a.yaml"
    assert not (home / "generated/a/kept-edits").exists()


def test_each_readme_links_to_every_source_of_the_kernel():
    for readme in (ROOT / "generated").glob("*/README.md"):
        linked = {readme.parent / path for path in re.findall(r"\]\((.*?)\)", readme.read_text())}
        assert all(path.exists() for path in linked), readme
        # A backward and a package each have a link to start from, and lie alike in every chip's folder.
        sources = {*readme.parent.rglob("*.h"), *readme.parent.rglob("*.py")} - {*readme.parent.glob("*/setup.py")}
        for folder in ("backward", "pytorch"):
            own = {path for path in sources if folder in path.relative_to(readme.parent).parts}
            assert not own or own & linked, (readme, folder)
            sources -= own
        assert sources <= linked, readme


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        (SPEC + "name: json", "Python already has a module json"),
        (SPEC + "name: numpy", "Python already has a module numpy"),
        ("dtypes: [fp16, fp32]\nname: runtime", "libruntime.so would hide CANN's"),
        (SPEC + "name: json\ntargets: ascend950", None),
        (SPEC + "targets: triton", None),
        ("algorithm: online\ndtypes: bf16", None),
    ],
)
def test_a_name_that_will_clash_gets_a_warning(home, capsys, other, warning):
    (home / "b.yaml").write_text(other)
    assert main(["a.yaml", "b.yaml"]) == 0
    shown = capsys.readouterr().err
    assert warning in shown if warning else shown == ""
    assert (home / "generated/b/README.md").exists()


@pytest.mark.parametrize("fault", ["cut short", "one byte changed", "folders in place of files", "no folder"])
def test_the_template_cache_cannot_stop_or_change_a_command(home, fault):
    (home / "tmp").mkdir()
    options = {"cwd": home, "env": ANYWHERE | {"TMPDIR": str(home / "tmp")}}
    assert command("a.yaml", "--check", **options).returncode == 0
    (cache,) = (home / "tmp").iterdir()
    files = list(cache.iterdir())
    assert files
    for file in files:
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2] if fault == "cut short" else data.replace(b"#include", b"#inclade"))
        if fault == "folders in place of files":
            file.unlink()
            file.mkdir()
    if fault == "no folder":  # Jinja refuses this as it refuses a folder that another user owns
        shutil.rmtree(cache)
        cache.write_text("")
    assert command("a.yaml", "--check", **options).returncode == 0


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
        (["a.yaml", "verify"], "verify: a command goes first"),
        (["generated"], "has no .yaml or .yml file"),
        (["a.yaml", "--out", "a.yaml"], "a.yaml: File exists"),
    ],
)
def test_bad_usage_is_status_2(home, capsys, words, cause):
    assert main(words) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("words", [[], ["run"], ["verify"], ["explain"], ["bench"]])
def test_help_has_examples(words):
    assert "examples:\n  softmax-codegen" in command(*words, "--help").stdout


def test_version():
    assert command("--version").stdout == "softmax-codegen 0.2.0\n"
