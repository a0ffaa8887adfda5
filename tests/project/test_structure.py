import ast
import math
import sys

import ml_dtypes
import numpy as np
import pytest
from support import ROOT, succeed

import codegen
from codegen.dtypes import DType


def test_imports_go_one_way():
    succeed("lint-imports", "--no-cache", cwd=ROOT)


def test_generated_modules_import_only_torch_triton_and_the_standard_library():
    nodes = [node for path in (ROOT / "generated").rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {module.split(".")[0] for module in modules} - sys.stdlib_module_names == {"torch", "torch_npu", "triton"}


@pytest.mark.parametrize("dtype", DType)
def test_the_float_facts_that_avoid_numpy_agree_with_ml_dtypes(dtype):
    info = ml_dtypes.finfo(np.dtype(dtype.long_name))
    assert (8 * dtype.size, dtype.lowest) == (info.bits, float(info.min))
    assert dtype.from_bits(1) == float(info.smallest_subnormal)
    assert dtype.from_bits(dtype.to_bits(1.0) + 1) == 1 + float(info.eps)
    assert dtype.round(1 + float(info.eps) / 2) == 1  # a tie goes to the even neighbour
    assert dtype.round(float(info.max) * (1 + float(info.eps))) == math.inf


def test_the_public_names():
    assert all(callable(getattr(codegen, name)) for name in codegen.__all__)
    assert codegen.__all__ == ["CodegenError", "SpecError", "generate", "load_spec", "run", "torch_module"]


@pytest.mark.parametrize("folder", ["generated", "codegen/model"])
def test_cpp_is_formatted(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp", ".asc")]
    # Templates choose their own line breaks, since the length of a name is the user's.
    style = f"{{BasedOnStyle: InheritParentConfig, ColumnLimit: {0 if folder == 'generated' else 120}}}"
    succeed("clang-format", "--dry-run", "--Werror", f"--style={style}", *files)
    assert max(len(line) for path in files for line in path.read_text().splitlines()) <= 120
