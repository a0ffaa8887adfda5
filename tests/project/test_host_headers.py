"""The headers that a user's host program includes, under the warnings that a strict project turns on."""

import re

import pytest
from support import SCHEDULES, spec_of, succeed

from codegen.chips import CHIPS
from codegen.generation import generate_target

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wsign-conversion", "-Werror"]
SPECS = [
    *({"layout": layout, "algorithm": algorithm} for layout, algorithm in SCHEDULES),
    {"algorithm": "recompute", "chunk": "{r: 64, a0: 40}"},
    {"algorithm": "full_load", "chunk": "{a0: 40}", "adjust": "{from: -inf, to: 0}", "autograd": True},
    {"mask": "keep", "causal": True, "autograd": True, "torch_npu": True},
    {"mask": "add", "batch_invariant": True},
    {"op": "log_prob", "entropy": True, "autograd": True, "dtypes": "fp16"},
    {"op": "logsumexp", "batch_invariant": True, "dtypes": "fp16"},
    {"op": "adjust_softmax_res", "adjust": "{from: lowest, to: 0}", "dtypes": "fp32"},
]


def host_headers(folder, target, **keys):
    spec = spec_of(**{"dtypes": "[fp32, fp16, {input: fp16, output: fp32}]", "targets": target} | keys)
    headers = {name: text for name, text in generate_target(spec, target).items() if name.endswith(".h")}
    headers = {folder / name: text for name, text in headers.items() if CHIPS[target].folder not in name}
    for path, text in headers.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return list(headers)


def compile_with(headers, code, folder):
    (folder / "main.cpp").write_text("".join(f'#include "{header}"\n' for header in headers) + code)
    succeed("g++", "-std=c++17", "-fsyntax-only", *WARNINGS, "main.cpp", cwd=folder)


@pytest.mark.parametrize("target", CHIPS)
def test_they_compile_without_a_warning(target, tmp_path):
    for index, keys in enumerate(SPECS):
        compile_with(host_headers(tmp_path / str(index), target, **keys), "", tmp_path)


def test_each_tiling_header_says_how_to_choose_its_function(tmp_path):
    headers = [
        header
        for rows in (32, 64)
        for header in host_headers(tmp_path / str(rows), "ascend950", algorithm="online", chunk=f"{{r: {rows}}}")
    ]
    names = re.findall(r"// (softmax_tiling::\w+::TilingAraOnline)\.", "".join(path.read_text() for path in headers))
    calls = "".join(
        f'{name}({{1, 999, 8, 0}}, {{99999, 1}}, t); std::printf("%ld ", t.rChunkFactor);' for name in names
    )
    compile_with(headers, f"#include <cstdio>\nint main() {{ SoftmaxV2ARAOnlineTilingData t; {calls} }}", tmp_path)
    succeed("g++", "-std=c++17", "main.cpp", cwd=tmp_path)
    assert succeed(tmp_path / "a.out").split() == ["32", "64"]
