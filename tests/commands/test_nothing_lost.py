"""Edits, interrupted runs and odd places to write to."""

import io
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from homes import ANYWHERE, SPEC
from support import SPECS, snapshot

from codegen.cli import main

OTHER_SPEC = "algorithm: online\ndtypes: bf16\n"
FOLDER = Path("generated/a")
ENTRY = FOLDER / "ascend950/softmax_ara_online_fp16.asc"
TILING = FOLDER / "ascend950/softmax_v2_tiling.h"


def edit(path, line="// mine\n"):
    path.write_text(path.read_text() + line)
    return path.read_bytes()


def kept():
    return {path: path.read_bytes() for path in (FOLDER / "kept-edits").rglob("*") if path.is_file()}


def test_an_edit_is_kept_and_its_place_is_named(home, capsys):
    fresh, edited = TILING.read_bytes(), edit(TILING)
    assert main(["a.yaml"]) == 0
    ((copy, data),) = kept().items()
    assert (data, TILING.read_bytes()) == (edited, fresh)
    assert capsys.readouterr().err == f"{TILING}: was edited; it is kept as {copy}\n"
    assert copy.suffix not in (".h", ".asc", ".cpp", ".py", ".txt")


@pytest.mark.parametrize("line", [0, 1])
def test_an_edit_to_the_header_is_an_edit(home, line):
    lines = TILING.read_text().split("\n")
    lines[line] += " Reviewed."
    TILING.write_text("\n".join(lines))
    assert main(["a.yaml", "--check"]) == 1
    assert main(["a.yaml"]) == 0
    assert list(kept().values()) == ["\n".join(lines).encode()]


def test_copies_are_never_overwritten_or_removed_and_pass_check(home):
    versions = []
    for number in range(3):
        versions.append(edit(TILING, f"// edit {number}\n"))
        assert main(["a.yaml"]) == 0
    (home / "a.yaml").write_text(SPEC + "targets: triton\n")
    assert main(["a.yaml"]) == 0
    assert sorted(kept().values()) == versions
    assert main(["a.yaml", "--check"]) == 0


def test_a_changed_spec_keeps_no_copy_of_untouched_files_and_names_each_removed_one(home, capsys):
    ours = [path for path in (FOLDER / "ascend950").rglob("*") if path.is_file()]
    (FOLDER / "ascend950/notes.txt").write_text("mine")
    (home / "a.yaml").write_text(OTHER_SPEC + "targets: triton\n")
    assert main(["a.yaml"]) == 0
    assert [path.name for path in (FOLDER / "ascend950").iterdir()] == ["notes.txt"]
    shown = capsys.readouterr().out
    assert all(f"{path}: removed\n" in shown for path in ours)
    assert not kept()


def test_an_edited_copy_beside_our_file_is_kept(home):
    edited = edit(Path(shutil.copy(TILING, TILING.with_name("my_tiling.h"))))
    assert main(["a.yaml"]) == 0
    assert [(path.name, data) for path, data in kept().items()] == [("my_tiling.h.kept", edited)]


ABOVE = {
    "a line": (TILING, "// Copyright 2026 Example Ltd.\n"),
    "a long block": (TILING, "/**\n" + " * Licensed under some terms.\n" * 3000 + " */\n\n"),
    "code": (TILING, "#pragma once\n"),
    "a shebang": (FOLDER / "triton/softmax_ara_online.py", "#!/usr/bin/env python\n"),
    "plain text": (FOLDER / "README.md", "Copyright 2026 Example Ltd.\n\n"),
}


@pytest.mark.parametrize("name", ABOVE)
def test_text_above_the_header_is_an_edit(home, name):
    path, text = ABOVE[name]
    fresh = path.read_bytes()
    path.write_bytes(text.encode() + fresh)
    assert (main(["a.yaml", "--check"]), main(["a.yaml"])) == (1, 0)
    assert (list(kept().values()), path.read_bytes()) == ([text.encode() + fresh], fresh)


def test_a_left_over_file_under_a_copyright_is_ours_and_one_under_code_is_the_users(home):
    mine = TILING.with_name("mine.h")
    mine.write_text("#include <vector>\n" + TILING.read_text())
    TILING.write_text("/* Copyright */\n" + TILING.read_text())
    (home / "a.yaml").write_text(SPEC + "targets: triton\n")
    assert main(["a.yaml"]) == 0
    assert ([path.name for path in kept()], list(mine.parent.iterdir())) == ([f"{TILING.name}.kept"], [mine])


def test_a_file_without_our_header_is_never_overwritten(home, capsys):
    ENTRY.write_text("// mine\n")
    (home / "a.yaml").write_text(SPEC + "chunk: {r: 64}\n")
    before = snapshot(home)
    assert main(["a.yaml"]) == 2
    assert f"{ENTRY}: was not written by softmax-codegen" in capsys.readouterr().err
    assert snapshot(home) == before


def test_a_users_own_readme_stays_and_is_no_fault(home):
    (FOLDER / "README.md").write_text("mine")
    assert (main(["a.yaml"]), main(["a.yaml", "--check"])) == (0, 0)
    assert (FOLDER / "README.md").read_text() == "mine"


def test_crlf_passes_check_and_is_no_edit(home):
    for path in [home / "a.yaml", *FOLDER.rglob("*.*")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    before = snapshot(home)
    assert (main(["a.yaml", "--check"]), main(["a.yaml"])) == (0, 0)
    assert snapshot(home) == before
    (home / "a.yaml").write_text(OTHER_SPEC)
    assert main(["a.yaml"]) == 0
    assert not kept()


@pytest.mark.parametrize("failing", [1, 3, 12])
@pytest.mark.parametrize(("error", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt, 130)])
def test_a_failed_write_leaves_everything_as_it_was(home, monkeypatch, failing, error, status):
    edit(TILING)
    (home / "a.yaml").write_text(OTHER_SPEC)
    (home / "b.yaml").write_text(SPEC)
    before, replace, calls = snapshot(home), os.replace, iter(range(1, 1000))

    def fail_after_renaming(source, destination):
        replace(source, destination)
        if next(calls) == failing:
            raise error

    monkeypatch.setattr(os, "replace", fail_after_renaming)
    assert main(["."]) == status
    assert snapshot(home) == before


KILLED = """
import os, sys
from codegen.cli import main

replace, calls = os.replace, iter(range(1, 1000))
def replace_and_die(source, destination):
    replace(source, destination)
    if next(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), int(sys.argv[2]))
os.replace = replace_and_die
main(["a.yaml"])
"""


@pytest.mark.parametrize(("after", "number"), [(1, signal.SIGTERM), (5, signal.SIGKILL)])
def test_the_next_run_repairs_a_killed_one(home, after, number):
    edited = edit(TILING)
    (home / "a.yaml").write_text(OTHER_SPEC)
    assert subprocess.run([sys.executable, "-c", KILLED, str(after), str(number.value)], env=ANYWHERE).returncode < 0
    assert main(["a.yaml", "--check"]) == 1
    assert (main(["a.yaml"]), main(["a.yaml", "--out", "fresh"])) == (0, 0)
    assert set(kept().values()) == {edited}
    shutil.rmtree(FOLDER / "kept-edits")
    assert snapshot(home / "generated") == snapshot(home / "fresh")


def test_runs_at_the_same_time_all_succeed(home):
    edited = edit(TILING)
    (home / "a.yaml").write_text(OTHER_SPEC)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(main, [["a.yaml"]] * 4)) == [0] * 4
    assert list(kept().values()) == [edited]


def test_generating_needs_no_cache(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "a.yaml"))
    assert main(["a.yaml", "--out", "fresh"]) == 0
    assert snapshot(home / "fresh") == snapshot(home / "generated")


def run_to(output):
    np.save("x.npy", np.zeros((1, 4), np.float16))
    return main(["run", str(SPECS / "ara_online_fp16.yaml"), "--input", "x.npy", "--output", output])


@pytest.mark.parametrize("exists", [True, False])
def test_run_writes_through_a_symlink(home, exists):
    if exists:
        Path("real.npy").write_text("old")
    Path("link.npy").symlink_to("real.npy")
    assert run_to("link.npy") == 0
    assert Path("link.npy").is_symlink()
    assert np.load("real.npy").tolist() == [[0.25] * 4]


@pytest.mark.parametrize("leads_to", ["link.npy", "nowhere/y.npy"])
def test_run_refuses_a_symlink_that_leads_nowhere(home, capsys, leads_to):
    Path("link.npy").symlink_to(leads_to)
    assert run_to("link.npy") == 2
    assert "link.npy is a symlink that leads to no folder" in capsys.readouterr().err


def test_run_reads_from_a_pipe(home):
    x = io.BytesIO()
    np.save(x, np.zeros((1, 4), np.float16))
    words = ["run", SPECS / "ara_online_fp16.yaml", "--input", "/dev/stdin", "--output", "y.npy"]
    subprocess.run([sys.executable, "-m", "codegen", *words], input=x.getvalue(), env=ANYWHERE, check=True)
    assert np.load("y.npy").tolist() == [[0.25] * 4]


def test_run_writes_to_a_fifo(home):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert run_to("pipe") == 0
        assert np.load(io.BytesIO(reader.read())).tolist() == [[0.25] * 4]
    assert Path("pipe").is_fifo()


def test_running_out_of_memory_is_a_message_and_keeps_the_old_result(home, monkeypatch, capsys):
    Path("y.npy").write_text("old")
    save = np.save
    monkeypatch.setattr(np, "save", lambda file, array: save(file, array if file == "x.npy" else np.empty(2**59)))
    before = {*home.iterdir(), home / "x.npy"}
    assert run_to("y.npy") == 2
    assert capsys.readouterr().err.startswith("out of memory")
    assert (Path("y.npy").read_text(), set(home.iterdir())) == ("old", before)
