"""The Triton kernels, compiled for GPUs that need not be here."""

import math
import os
import sys

import pytest
from support import ROOT, program, shipped, spec_of, succeed

from benchmarks import counts
from codegen.arrays import Shape
from codegen.dtypes import DType


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90", "gfx942"])
def test_the_online_kernel_has_wide_accesses_and_no_spills(architecture):
    spec = shipped("ara_online_fp16")
    (kernel,) = program(spec, "triton").compile(spec.dtypes[0], Shape(32, 1000, 1024), architecture)
    assert (kernel.tile, kernel.load_bits, kernel.store_bits, kernel.spilled_bytes) == ([1, 128, 64], 128, 128, 0)


def test_auto_on_the_benchmark_shapes():
    results = counts.sm90()
    for case, launches in results.items():
        size = DType(case.dtype).size
        inner = case.shape[2] if case.shape[2] > 1 else case.shape[1]
        assert not any(launch.spilled_bytes for launch in launches), case
        if inner * size % 16 == 0:
            assert (launches[0].load_bits, launches[-1].store_bits) == (128, 128), case
        if math.prod(case.shape) * size >= 16e6:
            assert all(launch.programs >= 128 for launch in launches), case
    assert len(counts.sm90_table(results).splitlines()) == 2 + 18


@pytest.mark.parametrize(
    ("shape", "launches"),
    [((32, 1000, 1024), 1), ((64, 4096, 3), 1), ((64, 1000, 1025), 2), ((200, 16384, 1), 1)],
    ids=str,
)
def test_backward_is_one_launch_when_a_slice_fits_and_never_spills(shape, launches):
    spec = shipped("auto")
    kernels = program(spec, "triton").compile_backward(spec.dtypes[1], Shape(*shape))
    assert [kernel.spilled_bytes for kernel in kernels] == [0] * launches


@pytest.mark.parametrize("algorithm", ["auto", "online", "full_load", "recompute"])
def test_every_option_compiles(algorithm):
    """The interpreter accepts Python that the compiler does not. Sizes of 1 reach it as constants."""
    adjust = "{from: [lowest, -inf], to: lowest}"
    spec = spec_of(op="log_softmax", algorithm=algorithm, adjust=adjust, autograd=algorithm == "auto")
    module = program(spec, "triton")
    for pair, shape in [(spec.dtypes[2], Shape(1, 1, 1)), (spec.dtypes[3], Shape(1, 9000, 24))]:
        kernels = module.compile(pair, shape) + (module.compile_backward(pair, shape) if spec.autograd else [])
        assert not any(kernel.spilled_bytes for kernel in kernels)


SWEEP = """
import sys, torch, triton
from benchmarks.gpu import load_module
from codegen.execute.triton_compile import AbsentGpu

keys = set()
triton.knobs.runtime.jit_cache_hook = lambda key, fn, **_: keys.add((fn.name, str(key))) or True  # True skips compiling
triton.runtime.driver.set_active(AbsentGpu("sm_90"))
module = load_module()
for a0 in (1, 64):
    for r in range(1, 8193):
        module._forward(torch.empty(256, r, a0, dtype=torch.half, device="meta"), 1, torch.half)
print(len(keys))
"""


def test_sweeping_r_causes_few_compilations():
    assert 14 < int(succeed(sys.executable, "-c", SWEEP, cwd=ROOT, env=os.environ | {"TRITON_INTERPRET": "0"})) < 100
