"""The Triton kernels, compiled for GPUs that need not be here."""

import os
import sys

import pytest
from support import ROOT, program, shipped, spec_of, succeed

from benchmarks import sm90
from benchmarks.gpu_cases import SUITES, GpuCase
from codegen.arrays import Shape
from codegen.dtypes import DType
from codegen.errors import KernelFault
from codegen.execute.pytorch.views import View
from codegen.execute.triton import TritonProgram
from codegen.explain.triton import instructions_per_element
from codegen.generation import generate_target


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90", "gfx942"])
def test_the_online_kernel_has_wide_accesses_and_no_spills(architecture):
    spec = shipped("ara_online_fp16")
    (kernel,) = program(spec, "triton").compile(spec.dtypes[0], Shape(32, 1000, 1024), architecture)
    assert (kernel.tile, kernel.load_bits, kernel.store_bits, kernel.spilled_bytes) == ([1, 128, 64], 128, 128, 0)


@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize(
    ("case", "most_instructions", "bits"),
    [
        (GpuCase((4096, 50257), "bf16"), 24, 128),
        (GpuCase((8192, 8193), "bf16"), 24, 128),
        (GpuCase((16384, 197), "bf16"), 30, 16),
        (GpuCase((32, 64, 56, 56), "fp16", 1, "channels-last"), 50, 128),
        (GpuCase((8, 129, 128, 128), "fp16", 1, "channels-last"), 50, 16),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_common_tensors_take_one_launch_that_memory_limits(case, most_instructions, bits, backward):
    (launch,) = sm90.compile_case(case, backward)
    assert instructions_per_element([launch], case.view.shape.size) <= most_instructions
    assert min(launch.load_bits, launch.store_bits) >= bits and not launch.spilled_bytes


def test_the_backward_of_cross_entropy_takes_15_instructions_an_element():
    case = GpuCase((4096, 151936), "bf16")
    (launch,) = sm90.compile_case(case, True, "cross_entropy")
    assert instructions_per_element([launch], case.view.shape.size) <= 15 and not launch.spilled_bytes


@pytest.mark.parametrize("architecture", ["gfx942", pytest.param("sm_80", marks=pytest.mark.full)])
def test_a_transposed_tile_fits_in_shared_memory_and_a_larger_one_is_refused(architecture):
    spec, view = spec_of(dtypes="fp32"), View((2048, 2048), (1, 2048))
    assert all(
        kernel.shared_bytes <= 65536 for kernel in program(spec, "triton").compile(spec.dtypes[0], view, architecture)
    )
    ((name, text),) = generate_target(spec, "triton").items()
    edited = TritonProgram(spec, {name: text.replace("LARGEST_TURNED = 16384", "LARGEST_TURNED = 32768")})
    with pytest.raises(KernelFault, match=r"\[shared-memory\] _resident_kernel needs 131072 bytes"):
        edited.compile(spec.dtypes[0], view, architecture)


@pytest.mark.full
@pytest.mark.parametrize(
    "keys",
    [{"algorithm": "full_load"}, {"batch_invariant": True}, {"mask": "add"}, {"op": "log_prob", "entropy": True}],
    ids=str,
)
def test_the_largest_tiles_fit_in_shared_memory(keys):
    spec = spec_of(**keys, dtypes="fp32", autograd=True)
    module = program(spec, "triton")
    for r in (1024, 2048, 32768):
        for backward in (False, True):
            kernels = module.compile(spec.dtypes[0], View((4096, r), (1, 4096)), "gfx942", backward=backward)
            assert max(kernel.shared_bytes for kernel in kernels) <= 65536


@pytest.mark.full
@pytest.mark.parametrize(
    "case", [GpuCase((1, 131072, 64), "fp16"), GpuCase((4096, 4096), "fp16", 1, "transposed")], ids=lambda c: c.label
)
def test_few_long_columns_still_fill_the_gpu(case):
    for launch in sm90.compile_case(case):
        assert launch.programs >= 512 and launch.load_bits == 128 and not launch.spilled_bytes


@pytest.mark.full
@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize("case", SUITES["auto"], ids=lambda case: case.label)
def test_auto_on_the_benchmark_tensors(case, backward):
    launches, size = sm90.compile_case(case, backward), DType(case.dtype).size
    assert not any(launch.spilled_bytes for launch in launches)
    if not case.layout and [n for n in case.view.sizes if n > 1][-1] * size % 16 == 0:
        assert (launches[0].load_bits, launches[-1].store_bits) == (128, 128)
    if case.view.shape.size * size >= 16e6:
        assert all(launch.programs >= 128 for launch in launches)


def test_the_benchmark_prints_a_row_for_each_tensor():
    _, _, row = sm90.table(only=["[8192, 8193]"])
    assert row.startswith("| [8192, 8193] bf16 | online |")


@pytest.mark.full
@pytest.mark.parametrize("algorithm", ["auto", "online", "full_load", "recompute"])
def test_every_option_compiles(algorithm):
    """The interpreter accepts Python that the compiler does not. Sizes of 1 reach it as constants."""
    adjust = "{from: [lowest, -inf], to: lowest}"
    spec = spec_of(op="log_softmax", algorithm=algorithm, adjust=adjust, autograd=algorithm == "auto")
    module = program(spec, "triton")
    shapes = [Shape(1, 1, 1), Shape(1, 9000, 24)] + [Shape(300, 8193, 1)] * (algorithm == "auto")
    for pair, shape in zip(spec.dtypes[2:], shapes, strict=False):
        kernels = module.compile(pair, shape) + (module.compile(pair, shape, backward=True) if spec.autograd else [])
        assert not any(kernel.spilled_bytes for kernel in kernels)


def test_instructions_are_counted_by_the_trips_of_their_loop():
    # Not at the top, since triton must not be imported before tests/pytorch has chosen the interpreter.
    from codegen.execute.triton.compiler import executed_instructions

    lines = ["MOV", ".L_x_0:", "FADD", ".L_x_1:", "LDG", "@P0 BRA `(.L_x_1)", "@P1 BRA `(.L_x_0)", "EXIT", "NOP"]
    sass = "\n".join(line if line.endswith(":") else f"    /*00a0*/    {line} ;" for line in lines)
    assert executed_instructions(sass, trips=128) == 2 + 2 * 2 + 2 * 128  # the outer loop runs once for 64 trips


SWEEP = """
import sys, torch, triton
from codegen.execute.pytorch.child import module_at
from codegen.execute.triton.compiler import AbsentGpu

keys = set()
triton.knobs.runtime.jit_cache_hook = lambda key, fn, **_: keys.add((fn.name, str(key))) or True  # True skips compiling
triton.runtime.driver.set_active(AbsentGpu("sm_90"))
module = module_at("generated/auto/triton/softmax_auto.py")
for a0 in (1, 64):
    for r in [*range(1, 600), *range(600, 8193, 7)]:
        module._forward(torch.empty(256, r, a0, dtype=torch.half, device="meta"), 1, torch.half)
print(len(keys))
"""


@pytest.mark.full
def test_sweeping_r_causes_few_compilations():
    assert 14 < int(succeed(sys.executable, "-c", SWEEP, cwd=ROOT, env=os.environ | {"TRITON_INTERPRET": "0"})) < 100
