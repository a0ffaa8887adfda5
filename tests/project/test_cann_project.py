"""The generated CMake projects, built against the CPU model's stand-in for CANN."""

import subprocess
import sys

import pytest
from support import ROOT, command, succeed

GENERATED = ROOT / "generated"


def build(source, folder):
    prefix = succeed(sys.executable, "-m", "codegen.model", cwd=ROOT).strip()
    warnings = "-Wall -Wextra -Werror"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={warnings}", f"-DCMAKE_ASC_FLAGS={warnings}"]
    succeed("cmake", "-S", source, "-B", folder, *options)
    succeed("cmake", "--build", folder)
    return folder


def demo(folder, *shape):
    return subprocess.run([folder / "demo", *map(str, shape)], capture_output=True, text=True)


@pytest.mark.parametrize("target", ["ascend950", "ascend910b"])
def test_the_demo_passes_and_prints_no_speed(target, tmp_path):
    build(GENERATED / "auto" / target, tmp_path)
    for shape in [(), (1, 30000, 3), (0, 5, 3)]:  # the default, one that needs a workspace, and an empty one
        done = demo(tmp_path, *shape)
        assert (done.returncode, done.stdout.count("PASS")) == (0, 5), done.stdout + done.stderr
        assert "GB/s" not in done.stdout
    assert demo(tmp_path, 1, "x", 3).returncode == 2


@pytest.mark.parametrize(
    "folder", ["adjust_softmax_res/ascend950", "ar_online_masked_fp16/ascend950", "ara_recompute_log_bf16/ascend910b"]
)
def test_the_other_kinds_of_demo_pass(folder, tmp_path):
    done = demo(build(GENERATED / folder, tmp_path))
    assert (done.returncode, "PASS" in done.stdout) == (0, True), done.stdout + done.stderr


def test_the_demo_fails_a_wrong_kernel_and_reports_a_refused_shape(tmp_path):
    command("specs/ar_full_load_fp32.yaml", "--out", tmp_path / "with space")
    source = tmp_path / "with space/ar_full_load_fp32/ascend950"
    base = source / "dav310/softmax_v2_base.h"
    base.write_text(base.read_text().replace("Duplicate(one, 1.0f)", "Duplicate(one, 1.0001f)"))
    done = demo(build(source, tmp_path / "build"))
    assert (done.returncode, "FAIL" in done.stdout) == (1, True)
    done = demo(tmp_path / "build", 1, 100000)
    assert (done.returncode, "returned 1" in done.stderr) == (2, True)


PROGRAM = """
#include <cassert>
#include "acl/acl.h"
#include "softmax_ara_online_fp32_launch.h"
#include "softmax_ara_online_fp16_launch.h"
#include "masked_softmax_fp16_launch.h"
#include "ara_online_fp16/ascend950/softmax_v2_tiling.h"
#include "auto/ascend950/softmax_v2_tiling.h"
using namespace softmax_launch;

int main()
{
    SoftmaxV2ARAOnlineTilingData online;
    SoftmaxV2AutoTilingData any;
    assert(softmax_tiling::TilingAraOnline({4, 2049, 256, 1}, {253952, 64}, online) == 16);
    assert(softmax_tiling::TilingAuto({4, 2049, 256, 1}, {253952, 64}, any) == 64);

    void *x, *y;
    float values[4] = {};
    aclrtSetDevice(0);
    aclrtMalloc(&x, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&y, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE);
    assert(softmax_ara_online_fp16_launch(x, y, {1, 4, 2}, nullptr, 0, nullptr) == Status::OK);
    assert(masked_softmax_fp16_launch(x, y, {1, 8, 1}, nullptr, 0, nullptr) == Status::OK);
    assert(softmax_ara_online_fp32_launch(x, y, {1, 4, 1}, nullptr, 0, nullptr) == Status::OK);
    assert(aclrtMemcpy(values, 16, y, 16, ACL_MEMCPY_DEVICE_TO_HOST) != ACL_SUCCESS);  // not waited for
    aclrtSynchronizeStream(nullptr);
    aclrtMemcpy(values, 16, y, 16, ACL_MEMCPY_DEVICE_TO_HOST);
    assert(values[3] == 0.25f);

    assert(softmax_ara_online_fp32_launch(nullptr, nullptr, {2, 0, 3}, nullptr, 0, nullptr) == Status::OK);
    assert(softmax_ara_online_fp32_launch(nullptr, y, {1, 4, 1}, nullptr, 0, nullptr) == Status::BAD_BUFFER);
    assert(softmax_ara_online_fp32_launch(x, y, {1, -4, 1}, nullptr, 0, nullptr) == Status::UNUSABLE_SHAPE);
    assert(masked_softmax_fp16_launch(x, y, {1, 4, 2}, nullptr, 0, nullptr) == Status::UNUSABLE_SHAPE);
}
"""


def test_three_specs_link_into_one_program(tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    stems = ["ara_online_fp16", "ara_online_fp32", "ar_online_masked_fp16"]
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\n"
        + "".join(f'add_subdirectory("{GENERATED / stem}/ascend950" {stem})\n' for stem in stems)
        + f'add_executable(user main.cpp)\ntarget_include_directories(user PRIVATE "{GENERATED}")\n'
        + "target_link_libraries(user softmax_ara_online_fp16 softmax_ara_online_fp32 masked_softmax_fp16)\n"
    )
    succeed(build(tmp_path, tmp_path / "build") / "user")
