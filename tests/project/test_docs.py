"""Runs the docs' snippets. Those fenced as `console` set up an environment or need hardware, and are not run.

`verify` and `explain` are slow and have tests of their own, so without --full only their arguments are checked.
"""

import os
import re
import shlex
import shutil
import sys

import pytest
from support import ROOT, SPECS, spec_of, succeed

from codegen.cli import parsers

SLOW = re.compile(r"^python -m codegen (verify|explain) (.*)$", re.MULTILINE)
# These pages build or import what other tests cover.
SLOW_PAGES = ("ascend", "npu", "pytorch", "pytorch-linear")
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.full] * (page.stem in SLOW_PAGES)) for page in PAGES if snippets(page)],
    ids=lambda page: page.stem,
)
def test_snippets(page, tmp_path, pytestconfig):
    shutil.copytree(SPECS, tmp_path / "specs")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT), "ASCFLAGS": "-O0"}}
    for language, text in snippets(page):
        if language == "sh":
            for command, words in SLOW.findall(text):
                getattr(parsers, command)().parse_args(shlex.split(words, comments=True))
            succeed("sh", "-ec", text if pytestconfig.getoption("full") else SLOW.sub("", text), **options)
        elif language == "python":
            succeed(sys.executable, "-c", text, **options)
        elif language == "yaml":
            assert spec_of(text).dtypes
        elif language == "cmake":
            (tmp_path / "CMakeLists.txt").write_text(text)
        elif language == "cpp":
            (tmp_path / "main.cpp").write_text(text)
            build = 'cmake -B out -DCMAKE_PREFIX_PATH="$(python -m codegen.model)"; cmake --build out; out/mine'
            succeed("sh", "-ec", build, **options)
        else:
            assert language in ("console", "text")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


def test_the_readme_has_the_summary_of_the_predictions():
    assert (ROOT / "docs/performance.md").read_text().split("<!-- summary -->")[1] in PAGES[0].read_text()


def test_ci_runs_the_readmes_test_command():
    (command,) = [text for _, text in snippets(PAGES[0]) if "pytest" in text]
    assert command in (ROOT / ".ci/run").read_text()
