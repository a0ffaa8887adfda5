"""Runs `verify`'s cases on the device, through the spec's PyTorch module."""

from collections.abc import Iterator, Sequence
from typing import Any

import codegen
from codegen.bench.devices import Device
from codegen.bench.report import Row
from codegen.errors import InputError, KernelFault, Refused
from codegen.execute.pytorch import child
from codegen.execute.pytorch.program import ModuleProgram, Setup
from codegen.execute.triton import TritonProgram
from codegen.generation import generate_target
from codegen.ops.parts import AnyPair, calls_of, takes_shape
from codegen.spec import Spec
from codegen.verify.checks import FULL_LOAD_FITS, Check
from codegen.verify.results import MOST_FAILURES
from codegen.verify.triton import linear_checks, usage_checks, value_checks

# The checks of a module's use that reach other kernels than the cases do. Most of the rest need the stand-in.
OF_VALUES = ("forms of index", "mean and sum", "a long sum", "class weights", "several indices")


class NpuProgram(ModuleProgram):
    def __init__(self, spec: Spec, target: str) -> None:
        super().__init__(spec)
        self.module = codegen.torch_module(spec, target=target)

    def _run(self, function: str, setup: Setup, elements: int, *arguments: object) -> Any:
        try:
            return child.answer(self.module, "npu", setup.view, function, list(arguments))
        except ValueError as error:
            raise Refused(str(error)) from None
        except (AssertionError, RuntimeError) as error:
            raise KernelFault(f"{type(error).__name__}: {error}") from None


def _checks(spec: Spec, device: Device, pairs: Sequence[AnyPair]) -> Iterator[Check]:
    if device.target == "triton":
        program = TritonProgram(spec, generate_target(spec, device.target))
        for pair in pairs:
            yield from (*value_checks(program, pair), *usage_checks(program, pair))
    else:
        npu = NpuProgram(spec, device.target)
        for pair in pairs:
            yield from (check for check in value_checks(npu, pair) if takes_shape(spec, check.shape))
            yield from (check for check in usage_checks(npu, pair) if check.name in OF_VALUES)
            yield from linear_checks(npu, pair)


def rows(spec: Spec, device: Device, pairs: Sequence[AnyPair]) -> Iterator[Row]:
    """It stops after a few failures, since one fault on a device may fail every later launch."""
    failures = 0
    for check in _checks(spec, device, pairs):
        row: Row = {"case": check.name, "shape": list(check.shape), "dtype": check.pair}
        try:
            ratio = check.run()
            row |= {"refused": "R is too long for full_load"} if ratio is None else {"error_over_bound": ratio}
        except (KernelFault, InputError) as fault:
            # `verify`'s checks know only the longest slice that a GPU holds. UB holds less.
            fills_ub = device.type == "npu" and calls_of(spec).may_refuse(spec) and check.shape.r > FULL_LOAD_FITS
            is_refusal = isinstance(fault, Refused) or str(fault).startswith("[refused]")
            row["refused" if fills_ub and is_refusal else "failure"] = str(fault)
        yield row
        failures += "failure" in row
        if failures == MOST_FAILURES:
            return
