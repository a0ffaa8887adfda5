"""What the launcher remembers, and the host's tilings: both chips' in one program, and one at its extremes."""

import re

from support import ROOT, spec_of, succeed

from codegen import generate, model

REMEMBERING = """
#include <cassert>
#include "host/launch.asc"
using namespace softmax_launch;

// A team shares each long row, so the workspace grows with the cores.
size_t Workspace(int64_t rows, int64_t r = 1 << 20)
{
    size_t bytes = 0;
    return softmax_auto_fp32_workspace({rows, r, 1}, &bytes) == Status::OK ? bytes : SIZE_MAX;
}

int main()
{
    for (int round = 0; round < 3; ++round) {
        for (int64_t rows = 1; rows <= 8; ++rows) {
            assert(Workspace(rows) > 0);
        }
    }
    assert(tilings == 8);

    const size_t ofAllCores = Workspace(1);
    const auto platform = model::platform;
    model::platform.cores = 2;
    assert(Workspace(1) < ofAllCores);
    model::platform = platform;
    model::platform.ubSize = 64;
    assert(Workspace(1) == SIZE_MAX);
    model::platform = platform;

    for (int round = 0; round < 2; ++round) {  // more shapes than it remembers
        for (int64_t r = 10000; r <= 1000000; r += 10000) {
            SoftmaxV2AutoTilingData fresh;
            softmax_tiling::TilingAuto({1, r, 1, 0}, {platform.ubSize, platform.cores}, fresh);
            assert(Workspace(1, r) == size_t(fresh.workspaceBytes));
        }
    }
}
"""

EXTREMES = """
#include <cassert>
#include "softmax_v2_tiling.h"

int main()
{
    const int64_t values[] = {INT64_MIN, -1, 0, 1, 16, 544, 1LL << 32, INT64_MAX / 512, INT64_MAX / 32, INT64_MAX};
    int accepted = 0;
    for (int64_t m : values) for (int64_t k : values) for (int64_t ub : values) for (int64_t blocks : values) {
        AdjustSoftmaxResTilingData tiling;
        const int64_t cores = softmax_tiling::TilingAdjustRes({m, k, 1, 0}, {ub, blocks}, tiling);
        if (cores != 0) {
            ++accepted;
            assert(cores > 0 && cores <= blocks && 2 * tiling.bufferBytes + 32 <= ub && tiling.bufferBytes > 0);
            assert((cores - 1) * tiling.rowsPerCore < m && cores * tiling.rowsPerCore >= m);
        }
    }
    AdjustSoftmaxResTilingData tiling;
    assert(accepted > 0 && softmax_tiling::TilingAdjustRes({5, 16, 1, 0}, {INT64_MAX, INT64_MAX}, tiling) == 5);
}
"""


def test_tilings_are_remembered_for_each_shape_and_platform(tmp_path):
    spec = spec_of(dtypes="fp32", targets="ascend950")
    for name, text in generate(spec).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    folder = tmp_path / "ascend950"
    tiling, launcher = folder / "softmax_v2_tiling.h", folder / "host/launch.asc"
    tiling.write_text(
        "inline int tilings = 0;\n" + tiling.read_text().replace("tiling = {};", "tiling = {}, ++tilings;")
    )
    launcher.write_text(re.sub("<<<.*>>>", "", launcher.read_text()))  # nothing is launched here
    (folder / "main.cpp").write_text(REMEMBERING)
    succeed("g++", *model.FLAGS, "-O0", "-D__NPU_ARCH__=3510", f"-I{model.INCLUDE}", "main.cpp", cwd=folder)
    succeed(folder / "a.out")


ONE_CHIP = """
#include "{folder}/softmax_v2_tiling.h"
long LeastUb{index}()
{{
    SoftmaxV2AutoTilingData tiling;
    long ubSize = 1024;
    while (softmax_tiling::TilingAuto({{1, 16, 1, 0}}, {{ubSize, 1}}, tiling) == 0) ubSize += 1024;
    return ubSize;
}}
"""
BOTH_CHIPS = """
#include <cassert>
long LeastUb0(), LeastUb1();
int main() { assert(LeastUb0() < LeastUb1()); }  // A2/A3 leaves 8 KiB of UB to the API
"""


def test_one_program_has_each_chips_own_tiling_of_a_spec(tmp_path):
    for index, target in enumerate(["ascend950", "ascend910b"]):
        (tmp_path / f"{index}.cpp").write_text(ONE_CHIP.format(folder=ROOT / "generated/auto" / target, index=index))
    (tmp_path / "main.cpp").write_text(BOTH_CHIPS)
    succeed("g++", "-std=c++17", "0.cpp", "1.cpp", "main.cpp", cwd=tmp_path)
    succeed(tmp_path / "a.out")


def test_the_adjust_tiling_never_overflows(tmp_path):
    (tmp_path / "main.cpp").write_text(EXTREMES)
    checks = ["-fsanitize=undefined", "-fno-sanitize-recover"]
    succeed("g++", "-std=c++17", *checks, f"-I{ROOT}/generated/adjust_softmax_res/ascend950", "main.cpp", cwd=tmp_path)
    succeed(tmp_path / "a.out")
