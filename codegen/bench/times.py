"""Times each tensor with our module and with PyTorch, beside the simulator's prediction."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import cast

import torch

import codegen
from codegen.arguments.keywords import checked_scalars
from codegen.bench import workloads
from codegen.bench.devices import Device
from codegen.bench.report import Row
from codegen.bench.shapes import Tensor
from codegen.bench.timing import Call, Timer
from codegen.chips import CHIPS
from codegen.errors import CodegenError
from codegen.execute.pytorch.calls import TORCH_TYPES
from codegen.explain.measure import Meter, usual_reduction
from codegen.ops import op_of
from codegen.ops.parts import AnyPair, calls_of
from codegen.ops.softmax import masks
from codegen.spec import AdjustPair, AdjustSpec, Pair, SoftmaxSpec, Spec


def rows(spec: Spec, device: Device, pairs: Sequence[AnyPair], tensors: Sequence[Tensor]) -> Iterator[Row]:
    timer, predict = Timer(device.type), _predictor(spec, device.target)
    for tensor in tensors:
        pair = next((pair for pair in pairs if pair.suffix == tensor.dtype), pairs[0])
        about: Row = {"shape": list(tensor.sizes), "axis": tensor.axis, "dtype": pair.suffix}
        try:
            for name, ours, pytorch in _passes(spec, device, pair, tensor):
                row = about | {"pass": name} | _measured(timer, ours, pytorch)
                yield row if name == "linear" else row | predict(pair, tensor, name == "backward")
        except (ValueError, torch.OutOfMemoryError) as error:  # the other tensors can still be timed
            yield about | {"refused": str(error).splitlines()[0]}


def _passes(spec: Spec, device: Device, pair: AnyPair, tensor: Tensor) -> Iterator[tuple[str, Call, Call]]:
    """The name of each pass, with our call and PyTorch's."""
    module = codegen.torch_module(spec, target=device.target)
    first, second = (pair.res, pair.max) if isinstance(pair, AdjustPair) else (pair.input, pair.output)
    noise, dtype = partial(workloads.noise, dtype=TORCH_TYPES[first], device=device.type), TORCH_TYPES[second]
    if isinstance(spec, AdjustSpec):
        sizes = calls_of(spec).sizes(spec, pair, tensor.shape)
        x, columns = noise(sizes["res"]), math.prod(sizes["max"][1:])
        ours, pytorch = workloads.adjust_functions(module, x, dtype, spec.adjust.values(second)[0], columns)
    else:
        x = noise(tensor.sizes)
        ours, pytorch = workloads.functions(module, spec, x, tensor.axis, dtype)
    yield "forward", partial(ours, x), partial(pytorch, x)
    if spec.autograd:
        gradients = tuple(map(torch.randn_like, ours(x)))
        yield "backward", workloads.backward(ours, x, gradients), workloads.backward(pytorch, x, gradients)
    if spec.linear and tensor.shape.a0 == 1:
        tokens, classes, _ = tensor.shape
        yield "linear", *workloads.linear_steps(module, cast(SoftmaxSpec, spec), tokens, classes, x.dtype, x.device)


def _measured(timer: Timer, ours: Call, pytorch: Call) -> Row:
    times = {"ours": timer.cold(ours), "pytorch": timer.cold(pytorch)}
    times |= {"ours_eager": timer.eager(ours), "pytorch_eager": timer.eager(pytorch)}
    row: Row = {"speedup": times["pytorch"].seconds / times["ours"].seconds}
    for name, time in times.items():
        row |= {f"{name}_us": time.seconds * 1e6, f"{name}_noise": time.noise}
    return row


def _predictor(spec: Spec, target: str) -> Callable[[AnyPair, Tensor, bool], Row]:
    if target not in CHIPS or isinstance(spec, AdjustSpec):
        return lambda pair, tensor, backward: {}

    @cache
    def meter(backward: bool) -> Meter:
        return Meter(spec, CHIPS[target], backward=backward)

    def predict(pair: AnyPair, tensor: Tensor, backward: bool) -> Row:
        scalars = masks.layout(tensor.sizes, masks.usual_sizes(tensor.sizes) if spec.mask else ())
        scalars |= checked_scalars(spec, op_of(spec).all_options)
        try:
            reduction = usual_reduction(spec)
            figures = meter(backward).measure(cast(Pair, pair), tensor.shape, scalars=scalars, reduction=reduction)
        except CodegenError as error:  # such as a shape too large to simulate, which must not cost the measurement
            return {"not_predicted": str(error)}
        return {"predicted_us": figures.predicted_us}

    return predict
