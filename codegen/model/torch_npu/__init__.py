"""Stands in for torch_npu where there is no NPU. Importing it adds a device `npu`, whose kernels run on the CPU model.

`python -m codegen.stand_in` copies this folder, builds its library, and prints where the copy is.
"""

import ctypes
from typing import Any

import torch

from . import npu, ops
from .npu import _library

IS_STAND_IN = True
__version__ = torch.__version__.partition("+")[0]

torch.utils.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
torch.utils.generate_methods_for_privateuse1_backend()
ops.register()

# PyTorch's own forms of these need a caching allocator.
for _name in dir(npu):
    if ("memory" in _name or _name == "empty_cache") and hasattr(torch.accelerator, _name):
        setattr(torch.accelerator, _name, getattr(npu, _name))

# Autograd starts its threads at the first backward, which may have come before this device did.
torch.autograd.set_multithreading_enabled(False)

# In evaluation, a TransformerEncoder's fast path makes nested tensors, which this device does not have.
torch.backends.mha.set_fastpath_enabled(False)


def npu_format_cast(tensor: Any, acl_format: int) -> Any:
    """A copy in that format. 2 is the plain one, ND, and any other counts as private."""
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    _library.SetFormat(ctypes.c_void_p(copy._cdata), acl_format)
    return copy.copy_(tensor)


def npu_fusion_attention(*arguments: Any, **options: Any) -> Any:
    """transformers imports this name wherever there is an NPU."""
    raise NotImplementedError('the stand-in has no flash attention; choose attn_implementation="eager" or "sdpa"')


def last_launch() -> tuple[int, ...]:
    """The device, the stream's id and the cores of the last kernel that ran. The real torch_npu has no such call."""
    values = [ctypes.c_int64() for _ in range(3)]
    _library.LastLaunch(*map(ctypes.byref, values))
    return tuple(value.value for value in values)
