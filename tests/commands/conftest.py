import pytest
from homes import SPEC

from codegen.cli import main


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working directory with a.yaml and its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text(SPEC)
    assert main(["a.yaml"]) == 0
    return tmp_path
