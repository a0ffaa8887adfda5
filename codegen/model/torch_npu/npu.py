"""`torch.npu`: the part that PyTorch itself asks for, and the everyday calls."""

import time
from typing import Any

import torch


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return 2


def get_device_name(device: object = None) -> str:
    return "a stand-in on the CPU model"


def current_device() -> int:
    return int(torch.accelerator.current_device_index())


set_device = torch.accelerator.set_device_index
synchronize = torch.accelerator.synchronize
current_stream = torch.accelerator.current_stream


def Stream(device: int | None = None) -> Any:
    return torch.Stream(torch.device("npu", current_device() if device is None else device))


def stream(chosen: Any) -> Any:
    """For a `with` block."""
    return chosen


class Event:
    """It reads the host's clock, so it times the model, which says nothing about a chip."""

    def __init__(self, enable_timing: bool = False) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        synchronize()
        self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """`record` has waited already."""

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._seconds - self._seconds)


def set_device_limit(device: int, cube_num: int = -1, vector_num: int = -1) -> None:
    from . import _library

    if vector_num != -1:
        _library.LimitDevice(range(device_count())[device], vector_num)


def set_stream_limit(stream: Any, cube_num: int = -1, vector_num: int = -1) -> None:
    from . import _library

    if vector_num != -1:
        _library.LimitStream(stream.device_index, stream.stream_id, vector_num)


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


# Random numbers are made on the CPU, from its generator.
def get_rng_state(device: object = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(state: Any, device: object = None) -> None:
    torch.set_rng_state(state)


def manual_seed_all(seed: int) -> None:
    torch.default_generator.manual_seed(seed)


def _is_in_bad_fork() -> bool:
    return False
