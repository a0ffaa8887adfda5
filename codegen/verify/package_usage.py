"""How an NPU package launches, as the stand-in sees it. These run as those of usage.py do."""

import importlib
import itertools
import os
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import torch

from codegen.ops.parts import calls_of
from codegen.spec import SoftmaxSpec
from codegen.verify.usage import adjust_sample, raises, same, sample

PRIVATE_FORMAT = 29  # NZ
_NEW_ROWS = itertools.count(1001)  # a package checks the chip when it meets a new shape


def _sample(module: ModuleType, device: str, spec: Any, pair: Any) -> tuple[Any, torch.Tensor]:
    """A function of one tensor, and an input that is large enough for several cores."""
    if not isinstance(spec, SoftmaxSpec):
        res, maxima = adjust_sample(device, spec, pair, rows=3000)
        return lambda t: (module.adjust_softmax_res(t, maxima.to(t.device)), t)[1], res
    function, x = sample(module, device, spec, pair)
    sizes = (200, 200) if calls_of(spec).may_refuse(spec) else (1, 70000)  # cores share that row through a workspace
    return function, torch.randn(sizes, generator=torch.Generator().manual_seed(0)).to(x)


def launching(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    function, x = _sample(module, device, spec, pair)
    torch_npu, npu = importlib.import_module("torch_npu"), torch.get_device_module(device)
    want = function(x.clone()).cpu()
    raises(RuntimeError, "move it to an NPU", partial(function, x.cpu()))
    same("a private format", function(torch_npu.npu_format_cast(x, PRIVATE_FORMAT)), want)
    stream, elsewhere = npu.Stream(1), x.to(f"{device}:1")
    npu.synchronize()

    def cores_on_the_stream() -> int:
        with npu.stream(stream), torch.accelerator.device_index(0):
            same("another device", function(elsewhere.clone()), want)
        *place, cores = torch_npu.last_launch()
        assert place == [1, stream.stream_id], "[launcher] it does not launch on the tensor's device and its stream"
        return int(cores)

    cores_on_the_stream()  # so that a plan for the whole chip is remembered
    try:
        npu.set_device_limit(1, vector_num=3)
        assert cores_on_the_stream() <= 3, "[launcher] it launches more cores than the device is given"
        npu.set_stream_limit(stream, vector_num=1)
        assert cores_on_the_stream() == 1, "[launcher] it launches more cores than the stream is given"
    finally:
        npu.set_device_limit(1, vector_num=65535)
        npu.set_stream_limit(stream, vector_num=65535)


def failing(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    """Each is an error, and never a result that no kernel wrote."""
    if isinstance(spec, SoftmaxSpec):
        function, x = sample(module, device, spec, pair)
        call = partial(function, x.new_zeros(next(_NEW_ROWS), 11))
    else:
        call = partial(module.adjust_softmax_res, *adjust_sample(device, spec, pair, rows=next(_NEW_ROWS)))
    npu = torch.get_device_module(device)
    npu.synchronize()
    with mock.patch.dict(os.environ, CPU_MODEL_ARCH="1001"):
        raises(RuntimeError, "dav-1001", call)
    with mock.patch.dict(os.environ, CPU_MODEL_LAUNCH_ERROR="507000"):
        raises(RuntimeError, "507000", lambda: (call(), npu.synchronize()))
