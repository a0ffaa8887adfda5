"""The ops that the fallback to the CPU does not reach by itself, autocast's rules, and torch.compile's backend."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

_aten = torch.library.Library("aten", "IMPL")
_c10d = torch.library.Library("c10d", "IMPL")
_traced_c10d = torch.library.Library("_c10d_functional", "IMPL")
_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)
_IN_16_BITS = (
    *("linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum", "scaled_dot_product_attention"),
    *("conv1d", "conv2d", "conv3d", "convolution"),
)
_IN_FP32 = ("layer_norm", "group_norm", "cross_entropy_loss", "nll_loss", "mse_loss", "logsumexp", "exp", "log")


def register() -> None:
    _aten.impl("convolution_overrideable", _on_the_cpu(torch.ops.aten.convolution), "PrivateUse1")
    _aten.impl("convolution_backward_overrideable", _on_the_cpu(_convolution_backward), "PrivateUse1")
    _aten.impl("native_batch_norm", _batch_norm, "PrivateUse1")
    _aten.impl("is_set_to", _is_set_to, "PrivateUse1")
    for name in ("mse_loss", "smooth_l1_loss"):  # the fallback would resize their results, with a warning
        _aten.impl(name, _on_the_cpu(getattr(torch.ops.aten, name)), "PrivateUse1")
    for key in ("Negative", "Conjugate"):  # the copy resolves those bits itself
        _aten.impl("_copy_from", torch.library.fallthrough_kernel, key)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns that a kernel is overridden, which is the purpose here
        for name in ("allgather_", "_allgather_base_", "allreduce_", "broadcast_"):
            _c10d.impl(name, _collective(getattr(torch.ops.c10d, name)), "PrivateUse1", allow_override=True)
    for name in ("all_gather_into_tensor", "all_reduce", "broadcast"):
        _traced_c10d.impl(name, _on_the_cpu(_waited_for(getattr(torch.ops._c10d_functional, name))), "PrivateUse1")
    for name in ("softmax", "log_softmax"):
        _aten.impl(f"{name}.int", _with_fp32_result(getattr(torch, name)), "AutocastPrivateUse1")
    for name in _IN_16_BITS:
        _aten.impl(name, _cast_to(lambda: torch.get_autocast_dtype("npu"), name), "AutocastPrivateUse1")
    for name in _IN_FP32:
        _aten.impl(name, _cast_to(lambda: torch.float32, name), "AutocastPrivateUse1")
    for key in ("PrivateUse1", "AutogradPrivateUse1"):  # autograd follows the ops that these are made of
        _aten.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        _aten.impl("_thnn_fused_gru_cell", _gru_cell, key)
    torch._TorchCompileInductorWrapper.__call__ = _without_inductor(torch._TorchCompileInductorWrapper.__call__)


def _without_inductor(compile_graph: Callable[..., Any]) -> Callable[..., Any]:
    """Inductor has no code generator for this device. A graph that uses it is traced as usual, and its ops then run."""

    def run(self: Any, module: Any, inputs: Any, **options: Any) -> Any:
        values = tree_leaves([node.meta.get("example_value") for node in module.graph.nodes])
        if any(torch.is_tensor(value) and value.device.type == "npu" for value in values):
            return torch._dynamo.lookup_backend("aot_eager")(module, inputs)
        return compile_graph(self, module, inputs, **options)

    return run


def _on_the_cpu(op: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        results = op(*tree_map_only(torch.Tensor, torch.Tensor.cpu, arguments))
        return tree_map_only(torch.Tensor, lambda result: result.to(arguments[0].device), results)

    return run


def _convolution_backward(gradient: Any, x: Any, weight: Any, *options: Any) -> Any:
    return torch.ops.aten.convolution_backward(gradient, x, weight, gradient.shape[1:2], *options)


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *options: Any) -> Any:
    """This op's schema does not say that it writes the running statistics, so the fallback would not copy them back."""
    statistics = () if mean is None else (mean, variance)
    return torch.ops.aten._native_batch_norm_legit(x, weight, bias, *statistics, *options)


def _is_set_to(*tensors: Any) -> bool:
    """The fallback would compare two copies."""
    first, second = ((each.untyped_storage(), each.storage_offset(), each.shape, each.stride()) for each in tensors)
    return first == second


def _collective(op: Callable[..., Any]) -> Callable[..., Any]:
    """It runs on the group's CPU backend, and has ended when it returns. Its first argument is what it writes."""

    def run(written: Any, *arguments: Any) -> Any:
        copies, *others = tree_map_only(torch.Tensor, torch.Tensor.cpu, (written, *arguments))
        _, work = op(copies, *others)
        torch.distributed.Work.unbox(work).wait()
        for tensor, copy in zip(tree_leaves(written), tree_leaves(copies), strict=True):
            tensor.copy_(copy)
        return written, work

    return run


def _waited_for(op: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile turns a collective into an op that returns its result before that is ready."""
    return lambda *arguments: torch.ops._c10d_functional.wait_tensor(op(*arguments))


def _with_fp32_result(op: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Any, dim: int, dtype: Any = None) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            return op(x, dim, dtype or torch.promote_types(x.dtype, torch.float32))

    return run


def _cast_to(dtype: Callable[[], Any], name: str) -> Callable[..., Any]:
    def cast(x: Any) -> Any:
        return x.to(dtype()) if x.is_floating_point() and x.dtype != torch.float64 else x

    def run(*arguments: Any, **options: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            return getattr(torch.ops.aten, name)(*tree_map_only(torch.Tensor, cast, arguments), **options)

    return run


def _biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def _lstm_cell(of_x: Any, of_h: Any, cell: Any, x_bias: Any = None, h_bias: Any = None) -> Any:
    """The CPU has no such op. Its last result is a workspace, as is that of the GRU's cell."""
    write, keep, new, read = (_biased(of_x, x_bias) + _biased(of_h, h_bias)).chunk(4, 1)
    cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
    return read.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(of_x: Any, of_h: Any, hidden: Any, x_bias: Any = None, h_bias: Any = None) -> Any:
    x, h = _biased(of_x, x_bias).chunk(3, 1), _biased(of_h, h_bias).chunk(3, 1)
    new = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return new + (x[1] + h[1]).sigmoid() * (hidden - new), hidden.new_empty(0)
