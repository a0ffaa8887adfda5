"""`torch.npu`: the part that PyTorch itself asks for, and the everyday calls."""

import ctypes
import os
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libtorch_npu.so"))
_library.BytesInUse.restype = ctypes.c_size_t

amp = SimpleNamespace(autocast=partial(torch.autocast, "npu"), GradScaler=partial(torch.amp.GradScaler, "npu"))


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def init() -> None:
    """The import has done all that is needed."""


def set_compile_mode(jit_compile: bool = False) -> None:
    """Scripts for an NPU often start with this. Here no op is compiled in either mode."""


def is_current_stream_capturing() -> bool:
    return False


def device_count() -> int:
    return 2


def get_device_name(device: object = None) -> str:
    return "a stand-in on the CPU model"


def get_device_properties(device: object = None) -> Any:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return SimpleNamespace(name=get_device_name(), total_memory=memory)


def current_device() -> int:
    return int(torch.accelerator.current_device_index())


set_device = torch.accelerator.set_device_index
synchronize = torch.accelerator.synchronize
current_stream = torch.accelerator.current_stream
set_stream = torch.accelerator.set_stream


def _named(device: Any) -> Any:
    """From an index, a name, a torch.device or None."""
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    return torch.device("npu", current_device() if index is None else index)


def device(device: Any) -> Any:
    """For a `with` block."""
    return torch.accelerator.device_index(_named(device).index)


def Stream(device: Any = None, priority: int = 0) -> Any:
    return torch.Stream(_named(device), priority=priority)


def default_stream(device: Any = None) -> Any:
    return torch.Stream(0, _named(device).index, current_stream().device_type)


def stream(chosen: Any) -> Any:
    """For a `with` block."""
    return nullcontext() if chosen is None else chosen


class Event(torch.Event):  # type: ignore[misc]
    """It reads the host's clock, so it times the model, which says nothing about a chip."""

    def __new__(cls, enable_timing: bool = False, blocking: bool = False) -> Any:
        return super().__new__(cls, "npu")

    def record(self, stream: Any = None) -> None:
        super().record(stream or current_stream())
        synchronize()
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._seconds - self._seconds)


def set_device_limit(device: int, cube_num: int = -1, vector_num: int = -1) -> None:
    if vector_num != -1:
        _library.LimitDevice(range(device_count())[device], vector_num)


def set_stream_limit(stream: Any, cube_num: int = -1, vector_num: int = -1) -> None:
    if vector_num != -1:
        _library.LimitStream(stream.device_index, stream.stream_id, vector_num)


# The devices share one memory, so these count both.
def memory_allocated(device: object = None) -> int:
    return int(_library.BytesInUse(False))


def max_memory_allocated(device: object = None) -> int:
    return int(_library.BytesInUse(True))


def reset_peak_memory_stats(device: object = None) -> None:
    _library.ResetPeak()


reset_max_memory_allocated = reset_peak_memory_stats


def mem_get_info(device: object = None) -> tuple[int, int]:
    total = get_device_properties().total_memory
    return total - memory_allocated(), total


# Nothing is cached, but a tensor's memory is freed only when the queue runs.
memory_reserved, max_memory_reserved, empty_cache = memory_allocated, max_memory_allocated, synchronize


def is_bf16_supported() -> bool:
    return True


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


# Random numbers are made on the CPU, from its generator.
def get_rng_state(device: object = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(state: Any, device: object = None) -> None:
    torch.set_rng_state(state)


def manual_seed_all(seed: int) -> None:
    torch.default_generator.manual_seed(seed)


manual_seed, initial_seed = manual_seed_all, torch.initial_seed


def get_rng_state_all() -> list[Any]:
    return [get_rng_state()] * device_count()


def set_rng_state_all(states: list[Any]) -> None:
    set_rng_state(states[0])


random = sys.modules[__name__]  # torch_npu has these calls in both places


def _is_in_bad_fork() -> bool:
    return False
