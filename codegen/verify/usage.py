"""How the module of any target behaves in PyTorch, beyond its values. These run in the process that has torch.

Each takes the module, the device, the spec and a pair, and raises if the module does not keep a promise. They use
only its public functions, so an edit may rename anything else.
"""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from codegen.execute.pytorch.calls import TORCH_TYPES
from codegen.execute.pytorch.child import load
from codegen.ops import op_of
from codegen.ops.parts import calls_of
from codegen.spec import Pair, SoftmaxSpec


def results_of(module: ModuleType, spec: SoftmaxSpec, pair: Pair) -> Callable[..., tuple[Any, ...]]:
    """The module's function, along the last dim unless told otherwise."""

    def function(t: torch.Tensor, dim: int = -1, dtype: object = TORCH_TYPES[pair.output], **others: object) -> Any:
        if op_of(spec).takes("index") and "index" not in others:
            sizes = [size for each, size in enumerate(t.shape) if each != dim % t.dim()]
            others["index"] = torch.zeros(sizes, dtype=torch.int64, device=t.device)
        return calls_of(spec).call(getattr(module, spec.op), {"x": t, **others}, dim, dtype)

    return function


def sample(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> tuple[Callable[..., Any], torch.Tensor]:
    """That function's first result, and an input for it."""
    function = results_of(module, spec, pair)
    x = torch.randn(2, 3, 5, generator=torch.Generator().manual_seed(0)).to(device, TORCH_TYPES[pair.input])
    return lambda *arguments, **keywords: function(*arguments, **keywords)[0], x


def adjust_sample(device: str, spec: Any, pair: Any, rows: int = 3) -> tuple[torch.Tensor, torch.Tensor]:
    """res and max, of which every other row matches."""
    sizes = (2, rows, 16) if spec.res_layout == "NZ" else (rows, 5)
    res = torch.randn(sizes, generator=torch.Generator().manual_seed(0)).to(device, TORCH_TYPES[pair.res])
    maxima = torch.full((rows, 32 // pair.max.size) if spec.max_layout == "block" else (rows,), torch.nan)
    maxima[::2] = spec.adjust.values(pair.max)[0]
    return res, maxima.to(device, TORCH_TYPES[pair.max])


def same(what: str, got: torch.Tensor, want: torch.Tensor) -> None:
    got, want = got.cpu(), want.cpu()
    close = got.shape == want.shape and torch.allclose(got.float(), want.float(), rtol=0.02, atol=0.02, equal_nan=True)
    assert close and got.dtype == want.dtype, f"[wrong-value] {what} gives another result"


def raises(kind: type[Exception], words: str, call: Callable[[], object]) -> str:
    try:
        call()
    except kind as error:
        assert words in str(error), f"[wrong-error] wanted one that says {words!r}, but got: {error}"
        return str(error)
    raise AssertionError(f"[wrong-error] wanted an error ({kind.__name__}) that says {words!r}, but got none")


def has_kernel(module: ModuleType, spec: SoftmaxSpec, pair: Pair, source: torch.dtype, result: torch.dtype) -> bool:
    """A module may have more pairs than the spec. Where it has none, its advice must fit."""
    try:
        results_of(module, spec, pair)(torch.empty(2, 3, dtype=source, device="meta"), -1, result)
    except TypeError as error:
        fits = ("regenerate" in str(error)) == _is_a_pair(source, result)
        assert "no kernel" in str(error) and fits, f"[wrong-error] {error}"
        return False
    assert _is_a_pair(source, result), f"[wrong-error] it takes {source} to {result}, which no kernel can"
    return True


def _is_a_pair(source: torch.dtype, result: torch.dtype) -> bool:
    return source in TORCH_TYPES.values() and result in (source, torch.float32)


def ops_seen(call: Callable[[], object]) -> dict[Any, tuple[Any, ...]]:
    """Those of ours that a dispatch mode sees, with their arguments."""
    seen = {}

    class Mode(TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            seen[op] = args
            return op(*args, **(kwargs or {}))

    with Mode():
        call()
    return {op: arguments for op, arguments in seen.items() if op.namespace == "softmax_codegen"}


@contextmanager
def _launching(device: str, wanted: bool, otherwise: str) -> Iterator[None]:
    """Fails unless the block launches a kernel, or launches none."""
    if device == "npu":
        npu = torch.get_device_module(device)
        npu.synchronize()
        with npu.stream(stream := npu.Stream()):
            yield
        npu.synchronize()
        launched = importlib.import_module("torch_npu").last_launch()[1] == stream.stream_id
    else:
        interpreter = importlib.import_module("triton.runtime.interpreter")
        kind = interpreter.InterpretedFunction if device == "cpu" else importlib.import_module("triton").JITFunction
        with mock.patch.object(kind, "__getitem__", autospec=True, side_effect=kind.__getitem__) as launch:
            yield
        launched = launch.called
    assert launched == wanted, f"[hidden-op] {otherwise}"


def _not_dense(x: torch.Tensor) -> dict[str, object]:
    """Forms of x that no module takes, by the words of their error."""
    sharded = x.clone()
    vars(sharded)["device_mesh"] = None  # as a DTensor has. A real one would need a process group.
    return {
        "must be a tensor": x.tolist(),
        "nested tensor": torch.nested.nested_tensor([*x.cpu()]),
        "to_dense": x.cpu().to_sparse(),
        "DTensor": sharded,
    }


def errors(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    for dim in (3, -4):
        raises(IndexError, "out of range", lambda: function(x, dim))  # noqa: B023
    if spec.op != "cross_entropy":  # which takes no dim
        raises(TypeError, "one dim", partial(function, x, 1.0, **({"index": x} if spec.op == "log_prob" else {})))
    for source in (*TORCH_TYPES.values(), torch.float64):
        for result in (source,) if spec.is_fused else (*TORCH_TYPES.values(), source):
            if has_kernel(module, spec, pair, source, result):
                function(x.to(source), -1, result)
    for words, given in _not_dense(x).items():
        raises(TypeError, words, partial(getattr(module, spec.op), given, x if op_of(spec).takes("index") else -1))
    with forward_ad.dual_level():
        raises(RuntimeError, "forward-mode", lambda: function(forward_ad.make_dual(x, x)))
    leaf = x.clone().requires_grad_()
    if spec.autograd:
        (gradient,) = torch.autograd.grad(function(leaf).square().sum(), leaf, create_graph=True)
        raises(RuntimeError, "second derivative", gradient.sum().backward)
    else:
        raises(RuntimeError, "autograd: true", lambda: function(leaf))
        raises(RuntimeError, "autograd: true", lambda: function(torch.nn.Parameter(x)))


def transforms(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    y = function(x)
    batch_dim = 0 if spec.causal else 1  # with `causal`, dim 1 is the queries
    same("vmap", torch.vmap(function, batch_dim, batch_dim)(x), y)
    same("a negated view", function(torch._neg_view(-x)), y)
    same("a meta tensor", torch.zeros_like(function(x.to("meta")), device=device), torch.zeros_like(y))
    assert ops_seen(partial(function, x)), "[hidden-op] a dispatch mode does not see the op"
    if spec.autograd:
        one_by_one = torch.autograd.functional.jacobian(function, x[0, :2])
        same("jacrev", torch.func.jacrev(function)(x[0, :2]), one_by_one)
        _, pull_back = torch.func.vjp(function, x[:0])
        same("the gradient of an empty tensor", pull_back(y[:0])[0], x[:0])


def autocast(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """On a tensor that only claims to be on the accelerator."""
    device = "cuda" if device == "cpu" else device
    source, offered = TORCH_TYPES[pair.input], partial(has_kernel, module, spec, pair)
    converts = not spec.adjust and offered(torch.float32, torch.float32)
    widens = offered(source, torch.float32) or converts
    keeps = offered(source, source)
    for enabled in (True, False):
        wanted = torch.float32 if enabled and widens else source
        torch.set_autocast_enabled(device, enabled)
        try:
            with torch._subclasses.FakeTensorMode():
                x = torch.empty(2, 3, dtype=source, device=device)
                for dtype, result in ((None, wanted), (source, source)):
                    got = getattr(module, spec.op)(x, 1, dtype).dtype if keeps or result != source else result
                    assert got == result, f"[wrong-shape] the result is {got} with autocast {'on' * enabled or 'off'}"
                if enabled and converts:  # also a type that the spec lacks
                    for narrow in (torch.float16, torch.bfloat16):
                        got = getattr(module, spec.op)(x.to(narrow), 1).dtype
                        assert got == torch.float32, f"[wrong-shape] {narrow} gives {got} with autocast on"
        finally:
            torch.set_autocast_enabled(device, False)


def enabling(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    if spec.causal or (spec.adjust and (spec.op, spec.adjust.to) != ("softmax", 0)):
        raises(RuntimeError, "causal" if spec.causal else "adjust", module.enable)
        module.disable()
        return
    _, x = sample(module, device, spec, pair)
    forward, backward = (getattr(torch.ops.aten, f"_{spec.op}{suffix}") for suffix in ("", "_backward_data"))
    y = forward(x.float(), -1, False).to(TORCH_TYPES[pair.output])
    dy = x.flip(0).to(y.dtype)
    dx = backward(dy.float(), y.float(), -1, torch.float32).to(x.dtype)
    module.enable()
    try:
        with _launching(device, False, "enable() sends fp64 to a kernel"):
            same("fp64 after enable()", forward(x.double(), -1, False).to(y.dtype), y)
            same("fp64 after enable()", backward(dy.double(), y.double(), -1, torch.float64).to(x.dtype), dx)
        raises(IndexError, "", lambda: forward(x, 3, x.dtype != y.dtype))
        with _launching(device, True, "enable() does not send PyTorch's op to the module"):
            same("enable()", forward(x, -1, x.dtype != y.dtype), y)
        if spec.autograd and not spec.adjust:
            with _launching(device, True, "enable() does not send PyTorch's backward to the module"):
                same("the backward after enable()", backward(dy, y, -1, x.dtype), dx)
    finally:
        module.disable()
    with _launching(device, False, "PyTorch's op still comes to the module after disable()"):
        forward(x, -1, False)


def any_call(module: ModuleType, device: str, spec: Any, pair: Any) -> Callable[[], Any]:
    if isinstance(spec, SoftmaxSpec):
        function, x = sample(module, device, spec, pair)
        return partial(function, x)
    return partial(module.adjust_softmax_res, *adjust_sample(device, spec, pair))


def importing(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    """The same text again, by its path alone, must share the op."""
    assert module.__file__
    first, again = (ops_seen(any_call(each, device, spec, pair)) for each in (module, load(module.__file__, None)))
    assert first and first.keys() == again.keys(), "[hidden-op] the same source gives another op"


def adjust_errors(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    (res, maxima), function = adjust_sample(device, spec, pair), module.adjust_softmax_res
    raises(TypeError, "no kernel", lambda: function(res.double(), maxima))
    for words, given in _not_dense(res).items():
        raises(TypeError, words, partial(function, given, maxima))
    raises(ValueError, "res must be", lambda: function(res[0], maxima))
    raises(ValueError, "max must be", lambda: function(res, maxima[:2]))
    raises(RuntimeError, "needs a gradient", lambda: function(res.clone().requires_grad_(), maxima))
    with forward_ad.dual_level():
        raises(RuntimeError, "forward-mode", lambda: function(forward_ad.make_dual(res, res), maxima))
    assert not function(res[..., :0, :], maxima[:0]), "[wrong-value] an empty res has a match"
    assert function(res.to("meta"), maxima.to("meta")).dtype == torch.bool, "[wrong-shape] the result is no bool"
