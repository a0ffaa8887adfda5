import ast

import pytest
from support import ROOT, succeed

import codegen

# A module may import its own package, and those in earlier layers.
LAYERS = [
    {"dtypes", "errors", "templates", "model"},
    {"chips", "arrays"},
    {"spec"},
    {"rendering", "ops"},
    {"targets"},
    {"generation"},
    {"execute"},
    {"verify", "explain", "output"},
    {"cli"},
    {"__init__", "__main__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_go_one_way():
    for path in (ROOT / "codegen").rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts
        for parts in imported(path):
            if parts[0] == "codegen" and parts[1] != "__version__":
                assert parts[1] == own[1] or DEPTH[parts[1]] < DEPTH[own[1]], f"{path} imports {parts}"
                assert not own[1] == parts[1] == "targets" or parts[2] == own[2], f"{path} imports another target"


def test_generated_modules_import_only_torch_triton_and_math():
    modules = list((ROOT / "generated").rglob("*.py"))
    assert modules
    assert {parts[0] for path in modules for parts in imported(path)} == {"torch", "triton", "math"}


def test_the_public_names():
    assert all(callable(getattr(codegen, name)) for name in codegen.__all__)
    assert codegen.__all__ == ["CodegenError", "SpecError", "generate", "load_spec", "run"]


@pytest.mark.parametrize("folder", ["generated", "codegen/model"])
def test_cpp_is_formatted(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp", ".asc")]
    # Templates choose their own line breaks, since the length of a name is the user's.
    style = f"{{BasedOnStyle: InheritParentConfig, ColumnLimit: {0 if folder == 'generated' else 120}}}"
    succeed("clang-format", "--dry-run", "--Werror", f"--style={style}", *files)
    assert max(len(line) for path in files for line in path.read_text().splitlines()) <= 120
