"""How a module behaves in PyTorch, beyond its values. These run in the process that has torch.

Each takes the module, the device, the spec and a pair, and raises if the module does not keep a promise.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import triton
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from codegen.execute.pytorch.calls import TORCH_TYPES, unbacked
from codegen.execute.triton.child import load
from codegen.ops import op_of
from codegen.ops.parts import calls_of
from codegen.spec import Pair, SoftmaxSpec


def sample(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> tuple[Callable[..., Any], torch.Tensor]:
    """The first result of the module's function, along the last dim unless told otherwise, and an input for it."""

    def function(t: torch.Tensor, dim: int = -1, dtype: object = TORCH_TYPES[pair.output], **others: object) -> Any:
        if op_of(spec).takes("index") and "index" not in others:
            sizes = [size for each, size in enumerate(t.shape) if each != dim % t.dim()]
            others["index"] = torch.zeros(sizes, dtype=torch.int64, device=t.device)
        return calls_of(spec).call(getattr(module, spec.op), {"x": t, **others}, dim, dtype)[0]

    x = torch.randn(2, 3, 5, generator=torch.Generator().manual_seed(0)).to(device, TORCH_TYPES[pair.input])
    return function, x


def same(what: str, got: torch.Tensor, want: torch.Tensor) -> None:
    close = got.shape == want.shape and torch.allclose(got.float(), want.float(), rtol=0.02, atol=0.02, equal_nan=True)
    assert close and got.dtype == want.dtype, f"[wrong-value] {what} gives another result"


def raises(kind: type[Exception], words: str, call: Callable[[], object]) -> str:
    try:
        call()
    except kind as error:
        assert words in str(error), f"[wrong-error] wanted one that says {words!r}, but got: {error}"
        return str(error)
    raise AssertionError(f"[wrong-error] wanted a {kind.__name__} that says {words!r}, but got none")


@contextmanager
def _launches() -> Iterator[mock.Mock]:
    interface = triton.runtime.KernelInterface
    with mock.patch.object(interface, "__getitem__", autospec=True, side_effect=interface.__getitem__) as launch:
        yield launch


def errors(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    for dim in (3, -4):
        raises(IndexError, "out of range", lambda: function(x, dim))  # noqa: B023
    if spec.op in ("logsumexp", "log_prob"):
        raises(TypeError, "one dim", lambda: function(x, (0, 1), **{"index": x} if spec.op == "log_prob" else {}))
    types = list(TORCH_TYPES.values())
    offered = module._DTYPES
    for source, result in [(a, b) for a in [*types, torch.float64] for b in (*types, a) if (a, b) not in offered]:
        if spec.is_fused and result != source:
            continue
        message = raises(TypeError, "no kernel", lambda: function(x.to(source), -1, result))  # noqa: B023
        possible = source in types and result in (source, torch.float32)
        assert ("regenerate" in message) == possible, f"[wrong-error] {message}"
    with forward_ad.dual_level():
        raises(RuntimeError, "forward-mode", lambda: function(forward_ad.make_dual(x, x)))
    leaf = x.clone().requires_grad_()
    if spec.autograd:
        (gradient,) = torch.autograd.grad(function(leaf).square().sum(), leaf, create_graph=True)
        raises(RuntimeError, "second derivative", gradient.sum().backward)
    else:
        raises(RuntimeError, "autograd: true", lambda: function(leaf))
        raises(RuntimeError, "autograd: true", lambda: function(torch.nn.Parameter(x)))
    with mock.patch.object(module, "_INTERPRETED", False):
        raises(RuntimeError, "on the CPU", lambda: function(x.cpu()))
        if spec.autograd and device == "cpu":
            with mock.patch.object(module, "_INTERPRETED", True):
                y = function(leaf)
            raises(RuntimeError, "on the CPU", y.sum().backward)


def transforms(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    function, x = sample(module, device, spec, pair)
    y = function(x)
    batch_dim = 0 if spec.causal else 1  # with `causal`, dim 1 is the queries
    same("vmap", torch.vmap(function, batch_dim, batch_dim)(x), y)
    same("a negated view", function(torch._neg_view(-x)), y)
    same("a meta tensor", torch.zeros_like(function(x.to("meta")), device=device), torch.zeros_like(y))
    seen = []

    class Mode(TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            seen.append(op.namespace)
            return op(*args, **(kwargs or {}))

    with Mode():
        function(x)
    assert "softmax_codegen" in seen, "[hidden-op] a dispatch mode does not see the op"
    if spec.autograd:
        one_by_one = torch.autograd.functional.jacobian(function, x[0, :2])
        same("jacrev", torch.func.jacrev(function)(x[0, :2]), one_by_one)
        _, pull_back = torch.func.vjp(function, x[:0])
        same("the gradient of an empty tensor", pull_back(y[:0])[0], x[:0])


def autocast(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """On a tensor that only claims to be on a GPU."""
    offered = module._DTYPES
    source = TORCH_TYPES[pair.input]
    for enabled in (True, False):
        wanted = torch.float32 if enabled and (source, torch.float32) in offered else source
        torch.set_autocast_enabled("cuda", enabled)
        try:
            with torch._subclasses.FakeTensorMode():
                x = torch.empty(2, 3, dtype=source, device="cuda")
                for dtype, result in ((None, wanted), (source, source)):
                    got = getattr(module, spec.op)(x, 1, dtype).dtype if (source, result) in offered else result
                    assert got == result, f"[wrong-shape] the result is {got} with autocast {'on' * enabled or 'off'}"
        finally:
            torch.set_autocast_enabled("cuda", False)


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
        with _launches() as launch:
            same("fp64 after enable()", forward(x.double(), -1, False).to(y.dtype), y)
            same("fp64 after enable()", backward(dy.double(), y.double(), -1, torch.float64).to(x.dtype), dx)
            raises(IndexError, "", lambda: forward(x, 3, x.dtype != y.dtype))
            same("enable()", forward(x, -1, x.dtype != y.dtype), y)
            assert launch.call_count == 1, "[hidden-op] enable() does not send PyTorch's op to the module"
            if spec.autograd and not spec.adjust:
                same("the backward after enable()", backward(dy, y, -1, x.dtype), dx)
                assert launch.call_count == 2, "[hidden-op] enable() does not send PyTorch's backward to the module"
    finally:
        module.disable()
    with _launches() as launch:
        forward(x, -1, False)
    assert not launch.called, "[hidden-op] PyTorch's op still comes to the module after disable()"


def importing(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    """The same text again, by its path alone and twice, must share the op and offer it under a plain name too."""
    assert module.__file__
    for _ in range(2):
        name = module._op.name().partition("::")[2].rpartition("_")[0]  # without its hash
        while hasattr(torch.ops.softmax_codegen, name):
            name += "_"
        assert load(module.__file__, None)._op is module._op, "[hidden-op] the same source gives another op"
    plain = getattr(torch.ops.softmax_codegen, name)
    if isinstance(spec, SoftmaxSpec):
        function, x = sample(module, device, spec, pair)
        known = {"x": x, "dim": 2, "dtype": TORCH_TYPES[pair.output], "scale": 1.0, "ignore_index": -100, "mask": None}
        index = torch.zeros(2, 3, dtype=torch.int64, device=device)
        y = plain(*(known.get(argument.name, index) for argument in plain.default._schema.arguments))
        same("the op's plain name", y[0] if isinstance(y, tuple) else y, function(x))


def far_ends(module: ModuleType, device: str, spec: SoftmaxSpec, pair: Pair) -> None:
    """Runs the first and the last program on tensors of over 2^31 elements, which take no memory until written."""
    from codegen.execute.triton.strict import only_end_programs

    function, x = sample(module, device, spec, pair)
    shapes: list[tuple[int, ...]] = [(2**26 + 3, 32)]
    if not (spec.is_fused or spec.hides_elements or spec.chunk.a0):  # the last might need more programs than a grid has
        shapes += [(1, 2, 2**31 + 8)]

    def empty_like(like: torch.Tensor, dtype: torch.dtype | None = None, **_: object) -> torch.Tensor:
        return unbacked(like.numel(), dtype or like.dtype).view(like.shape)

    def new_empty(like: torch.Tensor, sizes: Any, dtype: torch.dtype | None = None, **_: object) -> torch.Tensor:
        return unbacked(math.prod(sizes), dtype or like.dtype).view(sizes) if sizes else usual(like, 0)

    def last_result(*shape: int) -> float:
        index = {"index": unbacked(shape[0], torch.int64)} if op_of(spec).takes("index") else {}
        with mock.patch.object(torch.Tensor, "new_empty", new_empty):
            last = float(function(x[0, 0, 0].expand(shape), 1, **index).view(-1)[-1])
        assert last != 0 and math.isfinite(last), f"[offsets] the end of the result is {last} for {list(shape)}"
        return last

    def in_short_parts(times: int) -> float:
        with mock.patch.multiple(module, BUSY_PROGRAMS=times * 2**17, MAX_PARTS=times * 2**14):
            return last_result(1, times * (2**30 + 2**20))

    usual = torch.Tensor.new_empty
    # The parts that do not run leave a sum of 0 in the workspace, so the result still shows what the others found.
    with only_end_programs(), mock.patch.multiple(torch, empty_like=empty_like, empty=torch.zeros):
        for shape in shapes:
            last_result(*shape)
        if spec.algorithm == "auto" and not spec.batch_invariant:
            # Half as long a row, in half as many parts, has the same first and last part.
            got, want = in_short_parts(2), in_short_parts(1)
            assert math.isclose(got, want, rel_tol=0.01), f"[offsets] a row of over 2^31 gives {got}, not {want}"


def adjust_errors(module: ModuleType, device: str, spec: Any, pair: Any) -> None:
    res = torch.zeros((2, 3, 16) if spec.res_layout == "NZ" else (3, 5), dtype=TORCH_TYPES[pair.res], device=device)
    block = [32 // pair.max.size] if spec.max_layout == "block" else []
    maxima, function = res.new_zeros((3, *block), dtype=TORCH_TYPES[pair.max]), module.adjust_softmax_res
    raises(TypeError, "no kernel", lambda: function(res.double(), maxima))
    raises(ValueError, "res must be", lambda: function(res[0], maxima))
    raises(ValueError, "max must be", lambda: function(res, maxima[:2]))
    raises(RuntimeError, "needs a gradient", lambda: function(res.clone().requires_grad_(), maxima))
    with forward_ad.dual_level():
        raises(RuntimeError, "forward-mode", lambda: function(forward_ad.make_dual(res, res), maxima))
    with mock.patch.object(module, "_INTERPRETED", False):
        raises(RuntimeError, "on the CPU", lambda: function(res.cpu(), maxima.cpu()))
    assert not function(res[..., :0, :], maxima[:0]), "[wrong-value] an empty res has a match"
    assert function(res.to("meta"), maxima.to("meta")).dtype == torch.bool, "[wrong-shape] the result is no bool"
