"""Programs written for the first release, which are in release/, against today's output. Never adapt them."""

import shutil
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import ROOT, succeed

import codegen

RELEASE = Path(__file__).parent / "release"
MODEL = ROOT / "codegen/model"
ARCHS = {"ascend950": ("3510", "dav310"), "ascend910b": ("2201", "dav220")}

ROWS = "totalRLen totalTiles tilesPerCore usedCoreNums"
COLUMNS = "totalRLen totalA0Len totalTiles tilesPerCore usedCoreNums tileA0Outer tileA0Len tileA0Tail"
CHUNKS = "rChunkFactor rChunkTotalLoop rChunkTail"
TEAMS = "parts partRLen partialsLen workspaceBytes"
# By tiling function: the spec, the struct's name without `TilingData`, and its fields in order.
TILINGS = {
    "TilingAraOnline": ("algorithm: online", "SoftmaxV2ARAOnline", f"{COLUMNS} {CHUNKS}"),
    "TilingAraFullLoad": (
        "algorithm: full_load",
        "SoftmaxV2ARA",
        f"{COLUMNS} tilesPerGroup rowsPerLine buffers packed",
    ),
    "TilingAraRecompute": (
        "algorithm: recompute",
        "SoftmaxV2ARARecompute",
        f"{COLUMNS} {CHUNKS} tilesPerGroup rowsPerLine treeLevels",
    ),
    "TilingArOnline": ("layout: AR\nalgorithm: online", "SoftmaxV2AROnline", f"{ROWS} {CHUNKS} tilesPerGroup"),
    "TilingArFullLoad": (
        "layout: AR\nalgorithm: full_load",
        "SoftmaxV2AR",
        f"{ROWS} tilesPerGroup rowsPerLine buffers packed",
    ),
    "TilingArRecompute": (
        "layout: AR\nalgorithm: recompute",
        "SoftmaxV2ArRecompute",
        f"{ROWS} {CHUNKS} tilesPerGroup treeLevels",
    ),
    "TilingAuto": (
        "algorithm: auto",
        "SoftmaxV2Auto",
        f"{COLUMNS} rChunkFactor tilesPerGroup rowsPerLine fullLoad packed {TEAMS}",
    ),
    "TilingAdjustRes": (
        "op: adjust_softmax_res\nmax_layout: row\nadjust: {from: 7, to: 0}",
        "AdjustSoftmaxRes",
        "totalRows totalColumns rowsPerCore usedCoreNums bufferBytes flagsBytes",
    ),
}
CLASS_HEADERS = {
    "TilingAraOnline": "softmax_v2_ara_online",
    "TilingAraFullLoad": "softmax_v2_ara_full_load",
    "TilingAraRecompute": "softmax_v2_ara_recompute",
    "TilingArOnline": "softmax_v2_ar_online",
    "TilingArFullLoad": "softmax_v2_ar_full_load",
    "TilingArRecompute": "softmax_v2_ar_recompute",
    "TilingAuto": "softmax_v2_auto_full_load softmax_v2_auto_online",
    "TilingAdjustRes": "adjust_softmax_res",
}


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """Today's output of the released specs, and of one spec for each tiling function."""
    specs = shutil.copytree(RELEASE / "specs", tmp_path_factory.mktemp("release") / "specs")
    common = "targets: [ascend950, ascend910b]\n"
    for function, (text, *_) in TILINGS.items():
        (specs / f"{function}.yaml").write_text(f"{text}\ndtypes: fp32\n{common}")
    for dtype in ("fp16", "fp32"):
        (specs / f"by_hand_{dtype}.yaml").write_text(f"algorithm: online\ndtypes: {dtype}\nname: by_hand\n{common}")
    succeed(sys.executable, "-m", "codegen", specs, "--out", specs.parent / "generated", cwd=ROOT)
    return specs.parent / "generated"


def build_caller(source, target, folder, *options):
    flags = [f"@{MODEL}/flags.txt", "-O0", f"--npu-arch=dav-{ARCHS[target][0]}", *options]
    succeed("sh", MODEL / "cmake/compile.sh", RELEASE / source, "g++", *flags, "-o", folder / "caller.o")
    succeed("g++", folder / "caller.o", "-o", folder / "caller")
    return folder / "caller"


def test_its_specs_still_give_its_files(output):
    assert [name for name in (RELEASE / "files.txt").read_text().split() if not (output / name).is_file()] == []


def test_its_demo(output, tmp_path):
    source = shutil.copytree(output / "ara_online_fp16/ascend950", tmp_path / "source")
    shutil.copy(RELEASE / "demo.cpp", source / "host")
    quickly = ["-DCMAKE_ASC_FLAGS=-O0", "-DCMAKE_CXX_FLAGS_RELEASE="]
    succeed("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={MODEL}/cmake", *quickly)
    succeed("cmake", "--build", tmp_path, "--target", "softmax_ara_online_fp16", "demo")
    assert "softmax_ara_online_fp16: PASS" in succeed(tmp_path / "demo", 2, 300, 40)


@pytest.mark.parametrize("target", ARCHS)
def test_its_tiling_calls_and_every_field_in_its_place(output, target, tmp_path):
    lines = ["#include <cstddef>", "#include <cstdio>"]
    lines += [f'#include "{output}/{function}/{target}/softmax_v2_tiling.h"' for function in TILINGS]
    lines += ["int main() { using namespace softmax_tiling;"]
    for function, (_, name, fields) in TILINGS.items():
        lines += [f"{{ {name}TilingData t;"]
        lines += [f"if ({function}({{0, 1, 1, 0}}, {{188416, 8}}, t) != 0) return 1;"]
        shape = f"CaseShape{{20, 300, {100 if 'A0' in fields else 1}, 0}}"
        lines += [f'std::printf("%ld", {function}({shape}, PlatformParam{{188416, 8}}, t));']
        for index, field in enumerate(fields.split()):
            lines += [f"static_assert(offsetof({name}TilingData, {field}) == {8 * index});"]
            lines += [f'std::printf(" %ld", t.{field});']
        lines += ['std::puts(""); }']
    (tmp_path / "main.cpp").write_text("\n".join([*lines, "}"]))
    succeed("g++", "-std=c++17", "main.cpp", cwd=tmp_path)
    for line, (_, _, fields) in zip(succeed(tmp_path / "a.out").splitlines(), TILINGS.values(), strict=True):
        cores, *values = map(int, line.split())
        got = dict(zip(fields.split(), values, strict=True))
        assert 0 < cores == got["usedCoreNums"] <= 8
        if "totalRows" in got:
            assert (got["totalRows"], got["totalColumns"]) == (20, 300)
            assert got["rowsPerCore"] * cores >= 20
            continue
        assert (got["totalRLen"], got.get("totalA0Len", 100)) == (300, 100)
        assert got["totalTiles"] == 20 * got.get("tileA0Outer", 1) <= got["tilesPerCore"] * cores
        if "rChunkTail" in got:
            assert got["rChunkFactor"] * (got["rChunkTotalLoop"] - 1) + got["rChunkTail"] == 300
        if "tileA0Tail" in got:
            assert got["tileA0Len"] * (got["tileA0Outer"] - 1) + got["tileA0Tail"] == 100


@pytest.mark.parametrize("target", ["ascend950", pytest.param("ascend910b", marks=pytest.mark.full)])
def test_a_caller_who_constructs_the_classes(output, target, tmp_path):
    headers = [f"{function}/{target}/softmax_v2_tiling.h" for function in TILINGS]
    for function, names in CLASS_HEADERS.items():
        headers += [f"{function}/{target}/{ARCHS[target][1]}/{name}.h" for name in names.split()]
    (tmp_path / "classes.h").write_text("".join(f'#include "{header}"\n' for header in headers))
    succeed(build_caller("classes.asc", target, tmp_path, f"-I{tmp_path}", f"-I{output}"))


def plain_tiling(a1, r, a0, width, chunk, cores):
    """A1 and the eleven fields, as someone who knows CANN's template would fill them."""
    across, chunks = -(-a0 // width), -(-r // chunk)
    per_core = -(-a1 * across // cores)
    tiles = [a1 * across, per_core, -(-a1 * across // per_core), across, width, a0 - (across - 1) * width]
    return " ".join(map(str, [a1, r, a0, *tiles, chunk, chunks, r - (chunks - 1) * chunk]))


@pytest.mark.parametrize(
    ("target", "dtype"),
    [
        ("ascend950", "fp16"),
        ("ascend910b", "fp32"),
        pytest.param("ascend950", "fp32", marks=pytest.mark.full),
        pytest.param("ascend910b", "fp16", marks=pytest.mark.full),
    ],
)
def test_a_caller_who_fills_only_the_first_eleven_fields(output, target, dtype, tmp_path):
    rows = [line.split(maxsplit=2) for line in (RELEASE / "tilings.txt").read_text().splitlines()]
    released = [fields for *key, fields in rows if key == [target, dtype]]
    plain = [(3, 300, 32, 32, 128, 2), (2, 130, 100, 48, 128, 4), (5, 20, 3, 16, 20, 2), (2, 70, 20, 96, 32, 1)]
    tilings = released + [plain_tiling(*case) for case in plain]
    header = f"{output}/by_hand_{dtype}/{target}/{ARCHS[target][1]}/softmax_v2_ara_online.h"
    macros = [f'-DCALLER_HEADER="{header}"', f"-DCALLER_TYPE={'half' if dtype == 'fp16' else 'float'}"]
    caller = build_caller("by_hand.asc", target, tmp_path, *macros)
    assert released
    assert succeed(caller, input="\n".join(tilings)) == "right\n" * len(tilings)


def test_its_python_calls():
    spec = codegen.load_spec(str(RELEASE / "specs/ara_online_fp16.yaml"))
    assert (spec.name, spec.source, spec.targets) == (
        "softmax_ara_online",
        "ara_online_fp16.yaml",
        ("ascend950", "triton"),
    )
    assert "class SoftmaxV2ARAOnline" in codegen.generate(spec)["ascend950/dav310/softmax_v2_ara_online.h"]
    for y in (
        codegen.run(spec, np.zeros((2, 4, 3)), "ascend950", 1),
        codegen.run(spec, x=np.zeros((3, 4), ml_dtypes.bfloat16), target="ascend950", axis=-1, dtype="fp16"),
    ):
        assert y.dtype == np.float16 and (y == 0.25).all()
    with pytest.raises(codegen.CodegenError):
        codegen.run(spec, np.zeros(3, int))
    with pytest.raises(codegen.SpecError):
        codegen.load_spec(RELEASE / "files.txt")

    maxima = np.repeat(np.float32([[1], [np.finfo(np.float32).min]]), 8, axis=1)
    res, matched = codegen.run(
        codegen.load_spec(RELEASE / "specs/adjust_softmax_res.yaml"), np.ones((2, 3)), max=maxima
    )
    assert (res.tolist(), matched) == ([[1, 1, 1], [0, 0, 0]], True)
