"""The generated CMake projects, built against the CPU model's stand-in for CANN."""

import itertools
import os
import subprocess
import sys

import pytest
from support import ROOT, command, spec_of, succeed

from codegen import model
from codegen.chips import ASCEND950
from codegen.targets.ascend import project

GENERATED = ROOT / "generated"


def configure(source, folder, *more, **options):
    prefix = succeed(sys.executable, "-m", "codegen.model", cwd=ROOT).strip()
    warnings = "-Wall -Wextra -Werror -O0"
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={warnings}", f"-DCMAKE_ASC_FLAGS={warnings}"]
    succeed("cmake", "-S", source, "-B", folder, "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG", *flags, *more, **options)
    return folder


def build(source, folder, **options):
    succeed("cmake", "--build", configure(source, folder, **options))
    return folder


def flags_of(target, folder):
    return next(folder.rglob(f"{target}.dir/flags.make")).read_text().split()


def parent_of(folder, *sources, links=""):
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\n"
        + "".join(f'add_subdirectory("{source}" part{index})\n' for index, source in enumerate(sources))
        + f"add_executable(user {' '.join(path.name for path in folder.glob('*.cpp'))})\n"
        + f"target_link_libraries(user {links})\n"
    )
    return folder


def demo(folder, *shape):
    return subprocess.run([folder / "demo", *map(str, shape)], capture_output=True, text=True)


@pytest.mark.full  # the docs' snippets run this demo too
@pytest.mark.parametrize("target", ["ascend950", "ascend910b"])
def test_the_demo_of_auto_passes(target, tmp_path):
    build(GENERATED / "auto" / target, tmp_path)
    for shape in [(), (1, 300000, 3)]:  # the default, and one that needs a workspace
        done = demo(tmp_path, *shape)
        assert (done.returncode, done.stdout.count("PASS")) == (0, 10), done.stdout + done.stderr


ADJUST = "adjust: {from: [lowest, -inf], to: 0}"


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "spec"),
    [
        ("ascend910b", f"op: log_softmax\nlayout: AR\nalgorithm: recompute\ndtypes: bf16\n{ADJUST}"),
        ("ascend950", f"op: adjust_softmax_res\ndtypes: fp16\nres_layout: NZ\n{ADJUST}"),
        ("ascend950", f"layout: AR\nalgorithm: online\ndtypes: fp16\n{ADJUST}"),
    ],
    ids=["log_softmax", "adjust_softmax_res", "softmax"],
)
def test_each_ops_demo_passes_and_prints_no_speed(target, spec, tmp_path):
    (tmp_path / "a.yaml").write_text(f"{spec}\ntargets: {target}\n")
    command(tmp_path / "a.yaml", "--out", tmp_path)
    folder = build(tmp_path / "a" / target, tmp_path / "build")
    for shape in [(10, 48), (0, 16)]:
        done = demo(folder, *shape)
        assert (done.returncode, "PASS" in done.stdout) == (0, True), done.stdout + done.stderr
        assert "GB/s" not in done.stdout


BOTH_WAYS = {
    "log_prob": "op: log_prob\nentropy: true\nscale: true",
    "cross_entropy": "op: cross_entropy",
    "logsumexp": "op: logsumexp\nscale: true",
    "attention": "scale: true\nmask: drop\ncausal: true\nadjust: {from: -inf, to: 0}",
    "kept": "op: log_softmax\nmask: keep\ncausal: true\nadjust: {from: -inf, to: lowest}",
    "added": "op: log_softmax\nscale: true\nmask: add",
    "causal": "causal: true",
    "online": "algorithm: online\nadjust: {from: lowest, to: 0.5}",
}


@pytest.mark.parametrize("target", ["ascend950", pytest.param("ascend910b", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "log_prob" else pytest.mark.full) for name in BOTH_WAYS]
)
def test_a_demo_checks_the_forward_and_the_backward(name, target, tmp_path):
    (tmp_path / "a.yaml").write_text(f"{BOTH_WAYS[name]}\ndtypes: bf16\nautograd: true\ntargets: {target}\n")
    command(tmp_path / "a.yaml", "--out", tmp_path)
    folder = build(tmp_path / "a" / target, tmp_path / "build")
    entries = 3 if name == "added" else 2  # the third takes an fp32 mask
    rows_only = "[A R]" in demo(folder, "x").stderr
    for shape in [(1166, 20), (7, 100), (2, 0)] if rows_only else [(3, 50, 7), (3, 9001, 1), (2, 3, 0)]:
        done = demo(folder, *shape)
        assert (done.returncode, done.stdout.count("PASS")) == (0, entries), done.stdout + done.stderr
    if name in ("log_prob", "cross_entropy", "logsumexp"):  # an empty slice has a result, which no kernel writes
        assert "cannot use this shape" in demo(folder, 2, 0, 3).stderr


def test_every_kind_of_demo_compiles(tmp_path):
    """Each is in a namespace of its own, so that one quick run of the compiler checks them all."""
    adjust = "{from: -inf, to: 0}"
    masked = itertools.product(["softmax", "log_softmax"], [None, "keep", "drop", "add"], [False, True])
    others = itertools.cycle([{}, {"scale": True, "adjust": adjust}, {"adjust": adjust}, {"scale": True}, {}])
    kinds = [{"op": op, "mask": mask, "causal": causal, **next(others)} for op, mask, causal in masked]
    kinds += [{"op": "logsumexp"}, {"op": "cross_entropy", "scale": True}, {"op": "log_prob", "entropy": True}]
    kinds = [kind | {"autograd": True} for kind in kinds] + [{"op": "adjust_softmax_res", "adjust": adjust}]
    includes, demos = [], []
    for number, keys in enumerate(kinds):
        files = project.generate(spec_of(**keys, name=f"k{number}", dtypes="fp32", targets="ascend950"), ASCEND950)
        (header,) = [name for name in files if name.endswith(".h")]
        (tmp_path / header.removeprefix("host/")).write_text(files[header])
        (tmp_path / f"demo{number}.cpp").write_text(files["host/demo.cpp"])
        includes += [line for line in files["host/demo.cpp"].splitlines() if line.startswith("#include")]
        demos += [f"namespace demo{number} {{", f'#include "demo{number}.cpp"', "}"]
    (tmp_path / "all.cpp").write_text("\n".join([*includes, *demos]))
    checks = ["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror"]
    succeed("g++", *checks, f"-I{model.INCLUDE}", "all.cpp", cwd=tmp_path)


BAD_SCALARS = """
#include <cassert>
#include <cmath>
#include "attention_softmax_launch.h"
using namespace softmax_launch;

// With no tensors, a call whose scalars pass stops at BAD_BUFFER.
bool Refuses(int64_t a0, float scale, int64_t queries, int64_t heads, int64_t stride)
{
    const Status status = attention_softmax_fp32_launch(
        nullptr, nullptr, nullptr, nullptr, {12, 8, a0}, scale, queries, heads, 0, 0, stride, nullptr, 0, nullptr);
    assert(status != Status::OK);
    return status == Status::UNUSABLE_SHAPE;
}

int main()
{
    assert(!Refuses(1, 0.5f, 3, 2, 8));
    assert(Refuses(1, 0, 3, 2, 8) && Refuses(1, NAN, 3, 2, 8) && Refuses(1, INFINITY, 3, 2, 8));
    assert(Refuses(1, 9e-37f, 3, 2, 8) && !Refuses(1, 1e-36f, 3, 2, 8));
    assert(Refuses(1, 0.5f, 0, 2, 8) && Refuses(1, 0.5f, 5, 2, 8) && Refuses(2, 0.5f, 3, 2, 8));
    assert(Refuses(1, 0.5f, 3, 0, 8) && Refuses(1, 0.5f, 3, 3, 8) && Refuses(1, 0.5f, 3, 2, -8));
}
"""


@pytest.mark.full
def test_the_launcher_refuses_scalars_that_a_kernel_cannot_use(tmp_path):
    (tmp_path / "main.cpp").write_text(BAD_SCALARS)
    parent_of(tmp_path, GENERATED / "attention/ascend950", links="attention_softmax")
    succeed(build(tmp_path, tmp_path / "build") / "user")


NEARLY_RIGHT = """
#include "acl/acl.h"
#include "softmax_ar_full_load_fp32_launch.h"
using softmax_launch::Status;
Status softmax_launch::softmax_ar_full_load_fp32_workspace(const Shape& shape, size_t* bytes)
{
    *bytes = 0;
    return shape.r == 1 ? Status::OK : Status::UNUSABLE_SHAPE;
}
Status softmax_launch::softmax_ar_full_load_fp32_launch(const void*, void* y, const Shape& shape, void*, size_t, void*)
{
    const float results[] = {1.0f, 1.0001f};
    aclrtMemcpy(y, 4 * shape.a1, results, 4 * shape.a1, ACL_MEMCPY_HOST_TO_DEVICE);
    return Status::OK;
}
"""


def test_the_demo_reports_a_wrong_result_a_refused_shape_and_bad_arguments(tmp_path):
    command("specs/ar_full_load_fp32.yaml", "--out", tmp_path / "with space")
    source = tmp_path / "with space/ar_full_load_fp32/ascend950"
    (source / "host/launch.asc").write_text(NEARLY_RIGHT)
    folder = build(source, tmp_path / "build")
    assert demo(folder, 1, 1).returncode == 0
    done = demo(folder, 2, 1)
    assert (done.returncode, "FAIL" in done.stdout) == (1, True)
    done = demo(folder, 1, 2)
    assert (done.returncode, "returned 1: the kernel cannot use this shape" in done.stderr) == (2, True)
    for words in [(1,), (1, "x"), ("", 1), (-1, 1), (1, 1, 1)]:
        done = demo(folder, *words)
        assert (done.returncode, done.stderr.startswith("usage:")) == (2, True)


CALLER = """
#include "acl/acl.h"
#include "{folder}/host/{header}"
#include "{folder}/softmax_v2_tiling.h"

int Launch{index}(void* x, void* y) {{ return int(softmax_launch::a_fp32_launch(x, y, {{1, 4, 1}}, 0, 0, 0)); }}

long Chunk{index}()
{{
    SoftmaxV2ARAOnlineTilingData tiling;
    softmax_tiling::TilingAraOnline({{1, 999, 8, 0}}, {{188416, 8}}, tiling);
    return tiling.rChunkFactor;
}}
"""
PROGRAM = """
#include <cassert>
#include <cmath>
#include "acl/acl.h"
int Launch0(void*, void*), Launch1(void*, void*);
long Chunk0(), Chunk1();

int main()
{
    void *x, *y;
    float values[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    aclrtSetDevice(0);
    aclrtMalloc(&x, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&y, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE);
    const auto result = [&] {
        assert(aclrtMemcpy(values, 16, y, 16, ACL_MEMCPY_DEVICE_TO_HOST) != ACL_SUCCESS);  // not waited for
        aclrtSynchronizeStream(nullptr);
        aclrtMemcpy(values, 16, y, 16, ACL_MEMCPY_DEVICE_TO_HOST);
        return values[3];
    };
    assert(Chunk0() == 32 && Chunk1() == 64);
    assert(Launch0(x, y) == 0 && result() == 32);
    assert(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL) != ACL_SUCCESS);  // that copy's, which the launcher must ignore
    assert(Launch1(x, y) == 0 && result() == 64);

    setenv("CPU_MODEL_ARCH", "2201", 1);
    assert(Launch0(x, y) == 4);
    setenv("CPU_MODEL_ARCH", "3510", 1);
    setenv("CPU_MODEL_LAUNCH_ERROR", "507000", 1);
    assert(Launch0(x, y) == 5 && Launch0(x, y) == 5 && aclrtGetLastError(ACL_RT_THREAD_LEVEL) == 507000);
}
"""


def test_two_specs_with_one_entry_keep_their_own_code_and_a_bad_launch_has_its_status(tmp_path):
    sources = [tmp_path / f"{index}/ascend950" for index in range(2)]
    for index, (dtypes, number, header) in enumerate([("fp32", 32, "a_fp32"), ("[fp32, fp16]", 64, "a")]):
        keys = f"dtypes: {dtypes}\nchunk: {{r: {number}}}\nadjust: {{from: -inf, to: {number}}}"
        (tmp_path / f"{index}.yaml").write_text(f"name: a\nalgorithm: online\ntargets: ascend950\n{keys}\n")
        caller = CALLER.format(folder=sources[index], header=f"{header}_launch.h", index=index)
        (tmp_path / f"caller{index}.cpp").write_text(caller)
    assert command(*tmp_path.glob("*.yaml"), "--out", tmp_path).stderr == ""
    (tmp_path / "main.cpp").write_text(PROGRAM)
    folder = build(parent_of(tmp_path, *sources, links="a_fp32 a"), tmp_path / "build")
    succeed(folder / "user")

    for index in range(2):  # as static libraries, the two must not link
        succeed("ar", "rc", f"{index}.a", *folder.glob(f"part{index}/**/launch.asc.o"), cwd=folder)
    words = ["g++", *folder.glob("CMakeFiles/user.dir/*.o"), "0.a", "1.a"]
    assert "multiple definition of `a_fp32'" in subprocess.run(words, capture_output=True, text=True, cwd=folder).stderr


@pytest.mark.parametrize(
    ("folder", "version", "refused"),
    [
        ("ascend950", "9.0.1", True),
        ("ascend950/pytorch", "8.5.0-beta.1", True),
        ("ascend910b", "7.7.0.1.238", True),
        ("ascend950", "9.1.0-beta.1", False),
        ("ascend950", "10.0.0", False),
        ("ascend950", "unknown", False),
    ],
)
def test_a_cann_that_is_too_old_is_refused_by_name(folder, version, refused, tmp_path):
    """This CANN has nothing but its version, so one that is not refused fails at the next step."""
    (tmp_path / "compiler").mkdir()
    (tmp_path / "compiler/version.info").write_text(f"Version={version}\nversion_dir=cann\n")
    words = ["cmake", "-S", GENERATED / "auto" / folder, "-B", tmp_path / "build"]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"ASCEND_HOME_PATH": str(tmp_path)})
    shown = " ".join(done.stderr.split())
    assert ("need CANN 9.1.0 or later" in shown and f"has version {version}." in shown) == refused
    assert ("ASCConfig.cmake" in shown) != refused


@pytest.mark.parametrize(("chosen", "used"), [("", "Release"), ("Debug", "Debug")])
def test_a_folder_builds_as_release_unless_told_otherwise(chosen, used, tmp_path):
    configure(GENERATED / "auto/ascend950", tmp_path, f"-DCMAKE_BUILD_TYPE={chosen}")
    assert f"CMAKE_BUILD_TYPE:STRING={used}\n" in (tmp_path / "CMakeCache.txt").read_text()
    launcher = flags_of("softmax_auto", tmp_path)
    assert "-DK_MAX_SHAPE_DIM=0" in launcher
    assert ("-DNDEBUG" in launcher) == (used == "Release")


@pytest.mark.parametrize("chosen", ["", "Debug"])
def test_a_parent_project_keeps_its_build_type(chosen, tmp_path):
    (tmp_path / "main.cpp").write_text("int main() {}")
    parent_of(tmp_path, GENERATED / "auto/ascend950", links="softmax_auto")
    folder = configure(tmp_path, tmp_path / "build", f"-DCMAKE_BUILD_TYPE={chosen}")
    assert f"CMAKE_BUILD_TYPE:STRING={chosen}\n" in (folder / "CMakeCache.txt").read_text()
    assert not {"-DNDEBUG", "-DK_MAX_SHAPE_DIM=0"} & set(flags_of("user", folder))
    assert ("-DNDEBUG" in flags_of("softmax_auto", folder)) == (chosen == "")


def stubbed_project(name, folder):
    """A project of that name. Its two sources are stubs, since only the CMakeLists.txt is under test."""
    (folder / "a.yaml").write_text(f"name: {name}\ndtypes: [fp16, fp32]\ntargets: ascend950\n")
    assert command("a.yaml", cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode == 0
    source = folder / "generated/a/ascend950"
    (source / "host/answer.h").write_text("constexpr int ANSWER = 0;\n")
    (source / "host/launch.asc").write_text('#include "answer.h"\nint Answer() { return ANSWER; }\n')
    (source / "host/demo.cpp").write_text("int Answer();\nint main() { return Answer(); }\n")
    return source


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("debug", "debug"),
        ("ascendcl", "ascendcl_kernels"),
        *(
            pytest.param(name, name + suffix, marks=pytest.mark.full)
            for suffix, names in [("", "optimized general PRIVATE SHARED"), ("_kernels", "all tiling_api preinstall")]
            for name in names.split()
        ),
    ],
)
def test_a_name_that_means_something_to_cmake_builds(name, target, tmp_path):
    source = stubbed_project(name, tmp_path)
    assert demo(build(source, tmp_path / "build")).returncode == 0
    assert (tmp_path / f"build/lib{target}.so").exists()
    assert (source / f"host/{target}_launch.h").exists()


def test_cxx_compiles_the_kernels_and_an_edited_header_rebuilds_them(tmp_path):
    source, compiler = stubbed_project("mine", tmp_path), tmp_path / "compiler"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\nexec "$@"\n')
    compiler.chmod(0o755)
    folder = build(source, tmp_path / "build", env=os.environ | {"CXX": f"{compiler} g++"})
    assert "-D__NPU_ARCH__=3510" in (tmp_path / "calls").read_text()
    (source / "host/answer.h").write_text("constexpr int ANSWER = 7;\n")
    succeed("cmake", "--build", folder)
    assert demo(folder).returncode == 7
