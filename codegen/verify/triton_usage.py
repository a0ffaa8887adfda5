"""What only a Triton module promises, or only its launches show. These run as those of usage.py do."""

import math
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import triton

from codegen.execute.pytorch.calls import unbacked
from codegen.execute.pytorch.child import load
from codegen.ops import op_of
from codegen.spec import Pair, SoftmaxSpec
from codegen.verify.usage import any_call, raises, sample

# (R, A0) of each schedule, and batches of such slabs.
PLANNED_LENGTHS = ((197, 1), (4096, 1), (70001, 1), (5, 3), (150, 64), (9001, 5))
PLANNED_BATCHES = (1, 3, 140)
ORDER_OF_SUMS = ("BLOCK_R", "chunks", "parts")  # the arguments of a kernel that decide it


def on_the_cpu(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    """It is refused without the interpreter. A second import shows which flags the module then has."""
    assert module.__file__
    with mock.patch.object(
        triton, "jit", lambda function=None, **_: triton.JITFunction(function) if function else triton.JITFunction
    ):
        flags = {name: value for name, value in vars(load(module.__file__, None)).items() if isinstance(value, bool)}
    calls = [any_call(module, "cpu", spec, pair)]
    if spec.autograd and device == "cpu":
        function, x = sample(module, device, spec, pair)
        calls.append(function(x.requires_grad_()).sum().backward)
    with mock.patch.dict(vars(module), flags):
        for call in calls:
            raises(RuntimeError, "on the CPU", call)


def invariant_launches(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """The interpreter never fuses, and these batches are too large for it. So no kernel runs, and its options count."""
    function, x = sample(module, device, spec, pair)
    launches: list[tuple[object, ...]] = []

    def note(kernel: Any, *_: object, **options: object) -> None:
        name = kernel.fn.__name__
        assert options.get("enable_fp_fusion") is False, f"[batch-variant] {name} needs enable_fp_fusion=False"
        launches.append((name, *map(options.get, ORDER_OF_SUMS)))

    def launches_for(*sizes: int) -> tuple[object, ...]:
        launches.clear()
        y = function(x.new_empty(sizes).requires_grad_(spec.autograd), 1)
        if spec.autograd:
            y.backward(y.detach())
        return tuple(launches)

    with mock.patch.object(triton.runtime.KernelInterface, "__getitem__", lambda kernel, _: partial(note, kernel)):
        for r, a0 in PLANNED_LENGTHS:
            if a0 == 1 or not spec.hides_elements:
                plans = {launches_for(batch, r, *[a0] * (a0 > 1)) for batch in PLANNED_BATCHES}
                assert len(plans) == 1, f"[batch-variant] the batch changes the plan for R = {r}, A0 = {a0}: {plans}"


def far_ends(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Runs the first and the last program on tensors of over 2^31 elements, which take no memory until written."""
    from codegen.execute.triton.strict import only_end_programs

    function, x = sample(module, device, spec, pair)
    shapes: list[tuple[int, ...]] = [(2**26 + 3, 32)]
    if not (spec.is_fused or spec.hides_elements or spec.chunk.a0):  # the last might need more programs than a grid has
        shapes += [(1, 2, 2**31 + 8)]

    def empty_like(like: torch.Tensor, dtype: torch.dtype | None = None, **_: object) -> torch.Tensor:
        return unbacked(like.numel(), dtype or like.dtype).view(like.shape)

    def new_empty(like: torch.Tensor, sizes: Any, dtype: torch.dtype | None = None, **_: object) -> torch.Tensor:
        return unbacked(math.prod(sizes), dtype or like.dtype).view(sizes) if sizes else usual(like, 0)

    def last_result(*shape: int) -> float:
        index = {"index": unbacked(shape[0], torch.int64)} if op_of(spec).takes("index") else {}
        with mock.patch.object(torch.Tensor, "new_empty", new_empty):
            last = float(function(x[0, 0, 0].expand(shape), 1, **index).view(-1)[-1])
        assert last != 0 and math.isfinite(last), f"[offsets] the end of the result is {last} for {list(shape)}"
        return last

    def in_short_parts(times: int) -> float:
        with mock.patch.multiple(module, BUSY_PROGRAMS=times * 2**17, MAX_PARTS=times * 2**14):
            return last_result(1, times * (2**30 + 2**20))

    usual = torch.Tensor.new_empty
    # The parts that do not run leave a sum of 0 in the workspace, so the result still shows what the others found.
    with only_end_programs(), mock.patch.multiple(torch, empty_like=empty_like, empty=torch.zeros):
        for shape in shapes:
            last_result(*shape)
        if spec.algorithm == "auto" and not spec.batch_invariant:
            # Half as long a row, in half as many parts, has the same first and last part.
            got, want = in_short_parts(2), in_short_parts(1)
            assert math.isclose(got, want, rel_tol=0.01), f"[offsets] a row of over 2^31 gives {got}, not {want}"
