"""Compiles what a generated Triton module would launch, for a GPU that need not be here.

This replaces Triton's driver, so it belongs in a process of its own.
"""

import math
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import triton
from torch.utils._python_dispatch import TorchDispatchMode
from triton.backends.compiler import GPUTarget
from triton.runtime.errors import PTXASError

BATCH_CHUNKS = 64  # as in the generated modules
MOST_SHARED_BYTES = 64 << 10  # all that gfx942 has; sm_86 and sm_89 give a program 99 KB
ARCHITECTURES = {
    "sm_80": GPUTarget("cuda", 80, 32),
    "sm_90": GPUTarget("cuda", 90, 32),
    "gfx942": GPUTarget("hip", "gfx942", 64),
}


@dataclass
class AbsentGpu:
    architecture: str

    def get_current_device(self) -> int:
        return list(ARCHITECTURES).index(self.architecture)  # Triton keeps compiled kernels by device

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return ARCHITECTURES[self.architecture]


class CompilerTrouble(Exception):
    """The compiler or one of its tools failed on a kernel that Triton had accepted."""


class _Launching(TorchDispatchMode):  # type: ignore[misc]
    """Sends meta tensors to the code that launches a module's kernels, and not to that which only gives shapes."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.namespace == "softmax_codegen":
            return op.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **(kwargs or {}))
        return op(*args, **(kwargs or {}))


def compile_launches(call: Callable[[], object], architecture: str) -> list[dict[str, Any]]:
    """Runs `call` with every launch compiled, specialised just as the real one would be, and not started."""
    launches = []
    run = triton.JITFunction.run

    def compile_only(kernel: Any, *args: Any, grid: tuple[int, ...], warmup: bool, **options: Any) -> None:
        named = dict(zip(kernel.arg_names, args, strict=False)) | options
        trips = named.get("chunks", 1) / named.get("parts", 1)
        if "part_length" in named:  # the sum of cross_entropy's losses
            trips = math.ceil(named["part_length"] / named["BLOCK"])
        try:
            compiled = run(kernel, *args, grid=grid, warmup=True, **options)
            usage = _nvidia_usage(compiled, trips) if "cubin" in compiled.asm else _amd_usage(compiled)
        except triton.CompilationError as error:
            while isinstance(error.__cause__, triton.CompilationError):  # the outer ones only name the callers
                error = error.__cause__
            raise error from None
        except (PTXASError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
            raise CompilerTrouble(error) from None
        assert compiled.metadata.shared <= MOST_SHARED_BYTES, (
            f"[shared-memory] {kernel.__name__} needs {compiled.metadata.shared} bytes of shared memory on "
            f"{architecture}, and some GPUs have only {MOST_SHARED_BYTES}; make its tile smaller"
        )
        launch = {"name": kernel.__name__, "programs": math.prod(grid), "warps": compiled.metadata.num_warps}
        tile = [named[name] for name in ("BLOCK_A1", "BLOCK_R", "BLOCK_A0") if name in named]
        launches.append(launch | usage | {"tile": tile, "shared_bytes": compiled.metadata.shared})

    triton.runtime.driver.set_active(AbsentGpu(architecture))
    with mock.patch.object(triton.JITFunction, "run", compile_only), _Launching():
        call()
    return launches


def executed_instructions(sass: str, trips: float) -> float:
    """What one thread issues, where each innermost loop runs `trips` times and a loop around one runs once a batch.

    Both sides of a branch count. Subroutines do not: they follow the last EXIT, and serve only rare operands.
    """
    instructions: list[str] = []
    labels = {}
    for label, instruction in re.findall(r"^(\.L\w+):|^\s*/\*[0-9a-f]+\*/\s*(.*?);", sass, re.MULTILINE):
        if label:
            labels[label] = len(instructions)
        else:
            instructions.append(instruction)
    del instructions[max(index for index, text in enumerate(instructions) if "EXIT" in text) + 1 :]
    jumps = [(re.search(r"BRA.*\((\.L\w+)\)", text), index) for index, text in enumerate(instructions)]
    loops = [range(labels[jump[1]], index + 1) for jump, index in jumps if jump and labels[jump[1]] <= index]
    times = [1.0] * len(instructions)
    for loop in sorted(loops, key=len, reverse=True):
        is_outer = any(other != loop and other[0] in loop and other[-1] in loop for other in loops)
        times[loop.start : loop.stop] = [math.ceil(trips / BATCH_CHUNKS) if is_outer else trips] * len(loop)
    return sum(times)


def _nvidia_usage(compiled: Any, trips: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin], text=True)
        disassemble = [triton.knobs.nvidia.nvdisasm.path, "-c", cubin]
        sass = subprocess.check_output(disassemble, text=True, stderr=subprocess.DEVNULL)

    def widest(instruction: str) -> int:
        found = re.findall(rf"\b{instruction}\.global\S*?(?:\.v(\d))?\.[bfsu](\d+)\s", compiled.asm["ptx"])
        return max((int(count or 1) * int(bits) for count, bits in found), default=0)

    return {
        "registers": _number(r"REG:(\d+)", usage),
        "spilled_bytes": _number(r"STACK:(\d+)", usage),
        "load_bits": widest("ld"),
        "store_bits": widest("st"),
        "instructions": executed_instructions(sass, trips),
    }


def _amd_usage(compiled: Any) -> dict[str, float]:
    assembly = compiled.asm["amdgcn"]

    def widest(instruction: str) -> int:
        found = re.findall(rf"(?:global|buffer)_{instruction}_dword(?:x(\d))?", assembly)
        return max((32 * int(count or 1) for count in found), default=16)

    return {
        "registers": _number(r"\.vgpr_count:\s+(\d+)", assembly),
        "spilled_bytes": 4 * _number(r"\.vgpr_spill_count:\s+(\d+)", assembly),
        "load_bits": widest("load"),
        "store_bits": widest("store"),
    }


def _number(pattern: str, text: str) -> int:
    return int(re.findall(pattern, text)[0])
