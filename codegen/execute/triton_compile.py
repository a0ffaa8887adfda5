"""Compiles what a generated Triton module would launch, for a GPU that need not be here.

This replaces Triton's driver, so it belongs in a process of its own.
"""

import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget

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


def compile_launches(call: Callable[[], object], architecture: str) -> list[dict[str, Any]]:
    """Runs `call` with every launch compiled, specialised just as the real one would be, and not started."""
    launches = []
    run = triton.JITFunction.run

    def compile_only(kernel: Any, *args: Any, grid: tuple[int, ...], warmup: bool, **options: Any) -> None:
        compiled = run(kernel, *args, grid=grid, warmup=True, **options)
        tile = [options[name] for name in ("BLOCK_A1", "BLOCK_R", "BLOCK_A0") if name in options]
        usage = _nvidia_usage(compiled) if "cubin" in compiled.asm else _amd_usage(compiled)
        launches.append(
            {"name": kernel.__name__, "programs": grid[0], "tile": tile, "warps": compiled.metadata.num_warps} | usage
        )

    triton.runtime.driver.set_active(AbsentGpu(architecture))
    with mock.patch.object(triton.JITFunction, "run", compile_only):
        call()
    return launches


def _nvidia_usage(compiled: Any) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin], text=True)

    def widest(instruction: str) -> int:
        found = re.findall(rf"\b{instruction}\.global\S*?(?:\.v(\d))?\.[bfsu](\d+)\s", compiled.asm["ptx"])
        return max(int(count or 1) * int(bits) for count, bits in found)

    return {
        "registers": _number(r"REG:(\d+)", usage),
        "spilled_bytes": _number(r"STACK:(\d+)", usage),
        "load_bits": widest("ld"),
        "store_bits": widest("st"),
    }


def _amd_usage(compiled: Any) -> dict[str, int]:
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
