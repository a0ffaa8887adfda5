"""The module under PyTorch's transforms, modes and compilers, and in the place of PyTorch's own op."""

import io
import warnings
from pathlib import Path

import pytest
import torch
from torch.autograd import forward_ad
from torch.func import grad, jacfwd, jacrev, jvp, vmap
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint


@pytest.fixture
def x(device):
    return torch.randn(2, 3, 4, device=device)


@pytest.fixture
def enabled(load):
    """Enables the module of a shipped spec until the end of the test."""
    modules = []

    def enable(folder):
        modules.append(load(folder))
        modules[-1].enable()

    yield enable
    for module in modules:
        module.disable()


def loss(softmax):
    return lambda t: softmax(t, -1).square().sum()


def batched_gradients(softmax, x):
    y = softmax(x := x.clone().requires_grad_(), 1)
    return torch.autograd.grad(y, x, torch.stack([x, x.square()]).detach(), is_grads_batched=True)


def checkpointed(softmax, x):
    x = x.clone().requires_grad_()
    y = checkpoint(loss(softmax), x, use_reentrant=False)
    return torch.autograd.grad(y, x)


def zero_gradient(softmax, x):
    """sgn's backward gives a tensor of zeros that has no memory."""
    return torch.autograd.grad(softmax(x := x.clone().requires_grad_(), 1).sgn().sum(), x)[0].clone()


TRANSFORMS = {
    "grad": lambda softmax, x: grad(loss(softmax))(x),
    "jacrev": lambda softmax, x: jacrev(lambda t: softmax(t, 0))(x[0]),
    "vmap": lambda softmax, x: vmap(lambda t: softmax(t, 0), 2, 1)(x),
    "vmap of scalars": lambda softmax, x: vmap(lambda t: softmax(t, 0))(x[0, 0]),
    "vmap of vmap": lambda softmax, x: vmap(vmap(lambda t: softmax(t, -1)), 1)(x),
    "vmap of grad": lambda softmax, x: vmap(grad(loss(softmax)))(x),
    "grad of vmap": lambda softmax, x: grad(lambda t: vmap(loss(softmax))(t).sum())(x),
    "grad by another of grad": lambda softmax, x: grad(lambda v: grad(lambda s: s * loss(softmax)(v))(x[0, 0, 0]))(x),
    "jvp by another": lambda softmax, x: jvp(lambda s: s * softmax(x, 1), (x,), (x,)),
    "functionalize": lambda softmax, x: torch.func.functionalize(lambda t: softmax(t.clone().mul_(2), 1))(x),
    "compiled grad": lambda softmax, x: torch.compile(grad(loss(softmax)), fullgraph=True, backend="aot_eager")(x),
    "dynamic shapes": lambda softmax, x: torch.compile(lambda t: softmax(t, 1), dynamic=True, backend="aot_eager")(x),
    "checkpoint": checkpointed,
    "subclass": lambda softmax, x: softmax(TwoTensor(x, 2 * x), 1).b,
    "negated view": lambda softmax, x: softmax(torch.complex(x, x).conj().imag, 1),
    "inference mode": lambda softmax, x: torch.inference_mode()(softmax)(x, 1),
    "make_fx": lambda softmax, x: make_fx(lambda t: softmax(t, 1))(x)(2 * x),
    "batched gradients": batched_gradients,
    "zero gradient": zero_gradient,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_it_matches_torch_with_no_warning(load, x, name, capfd):
    softmax, want = load("auto", "softmax_by_name").softmax, TRANSFORMS[name](torch.softmax, x)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert_close(TRANSFORMS[name](softmax, x), want)
    assert "performance drop" not in capfd.readouterr().err


def test_a_function_mode_and_the_profiler_see_the_op(load, x):
    softmax, seen = load("auto").softmax, []

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **(kwargs or {}))

    with Mode():
        softmax(x, 1)
    assert any("softmax_auto" in name for name in seen)
    with torch.autograd.profiler.profile() as profile:
        softmax(x, 1)
    assert any("softmax_auto" in event.name for event in profile.function_events)


def tangent_on_dy(softmax, x):
    y = softmax(x := x.clone().requires_grad_(), 1)
    with forward_ad.dual_level():
        torch.autograd.grad(y, x, forward_ad.make_dual(x.detach(), x.detach()))


FORWARD_MODE = {
    "jvp": lambda softmax, x: jvp(lambda t: softmax(t, 1), (x,), (x,)),
    "jacfwd": lambda softmax, x: jacfwd(lambda t: softmax(t, 1))(x),
    "nested jvp": lambda softmax, x: jvp(lambda v: jvp(lambda s: s * softmax(v, 1), (x,), (x,))[1], (x,), (x,)),
    "jvp of vmap": lambda softmax, x: jvp(vmap(lambda t: softmax(t, 1)), (x,), (x,)),
    "jvp of grad": lambda softmax, x: jvp(grad(loss(softmax)), (x,), (x,)),
    "tangent on dy": tangent_on_dy,
}


@pytest.mark.parametrize("name", FORWARD_MODE)
def test_forward_mode_raises_and_is_never_zero(load, x, name):
    module = load("auto")
    for softmax in (module.softmax, lambda t, dim: module._op(t, dim % t.dim(), t.dtype)):
        with pytest.raises(RuntimeError, match="forward-mode"):
            FORWARD_MODE[name](softmax, x)


@pytest.mark.other_specs
def test_gradients_that_the_module_lacks_raise_under_transforms(load, x):
    with pytest.raises(RuntimeError, match="second derivative"):
        grad(lambda t: grad(loss(load("auto").softmax))(t).square().sum())(x)
    with pytest.raises(RuntimeError, match="autograd: true"):
        grad(lambda t: vmap(loss(load("ara_online_fp32").softmax))(t).sum())(x)


@pytest.mark.parametrize(
    ("folder", "wanted"),
    [
        *((name, torch.float32) for name in ("auto", "ara_online_fp16_fp32", "ara_online_fp32")),
        ("ara_online_fp16", None),
    ],
)
@pytest.mark.triton
def test_autocast_on_a_gpu_gives_fp32_if_a_kernel_writes_it(load, folder, wanted):
    softmax = load(folder).softmax
    torch.set_autocast_enabled("cuda", True)  # torch.autocast would turn itself off without a GPU
    try:
        with torch._subclasses.FakeTensorMode():
            x = torch.empty(2, 3, dtype=torch.float16, device="cuda")
            assert torch.softmax(x, 1).dtype == torch.float32
            assert softmax(x, 1).dtype == (wanted or torch.float16)
    finally:
        torch.set_autocast_enabled("cuda", False)


def test_autocast_follows_torch_on_this_device(load, x, device):
    with torch.autocast(device, torch.bfloat16):
        for dtype in (None, torch.bfloat16):
            assert load("auto").softmax(x.bfloat16(), 1, dtype).dtype == torch.softmax(x.bfloat16(), 1, dtype).dtype


@pytest.mark.triton
def test_an_op_is_named_after_its_source_and_not_its_header(load, x, tmp_path):
    text = Path(load("auto").__file__).read_text()
    copies = {
        "header": "# From elsewhere.\n" + text[text.index('"""') :],
        "edit": text.replace("1 / x_sum", "2 / x_sum"),
    }
    for name, copy in copies.items():
        (tmp_path / name / "triton").mkdir(parents=True)
        (tmp_path / name / "triton" / "softmax_auto.py").write_text(copy)

    def exported(module):
        class Model(torch.nn.Module):
            def forward(self, t):
                return module.softmax(t, 1)

        torch.export.save(torch.export.export(Model(), (x,)), file := io.BytesIO())
        file.seek(0)
        return torch.export.load(file)

    def op_names(program):
        return [str(node.target) for node in program.graph.nodes if node.op == "call_function"]

    first, header, edit = (exported(load(folder)) for folder in ("auto", tmp_path / "header", tmp_path / "edit"))
    assert op_names(first) == op_names(header) != op_names(edit)
    assert_close(header.module()(x), torch.softmax(x, 1))
    assert_close(edit.module()(x), 2 * torch.softmax(x, 1))


@pytest.mark.full
@pytest.mark.triton
def test_the_aot_autograd_cache_is_used(load, x, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    softmax, counters = load("auto", "softmax_by_name").softmax, torch._dynamo.utils.counters
    counters.clear()
    for _ in range(2):
        torch.compiler.reset()
        assert_close(torch.compile(lambda t: softmax(t, 1), fullgraph=True)(x), torch.softmax(x, 1))
    assert counters["aot_autograd"]["autograd_cache_hit"] == 1


def test_enable_serves_an_unmodified_model_until_disable(load, x, enabled, launches):
    def run():
        y = torch.nn.Softmax(-2)(leaf := x.clone().requires_grad_())
        return y, torch.autograd.grad(y, leaf, x)

    want = run()
    enabled("auto")
    enabled("auto")
    assert_close(run(), want)
    assert ["backward" in launch.name for launch in launches] == [False, True]
    load("auto").disable()
    assert_close(run(), want)
    assert len(launches) == 2


def test_enable_brings_forward_mode_and_second_derivatives(x, enabled, launches):
    want = torch.func.hessian(loss(torch.softmax))(x[0])
    enabled("auto")
    assert_close(torch.func.hessian(loss(torch.softmax))(x[0]), want)
    assert launches


@pytest.mark.other_specs
def test_what_the_module_lacks_goes_on_to_pytorch(x, device, enabled, launches):
    enabled("auto")
    assert torch.autograd.gradcheck(lambda t: t.softmax(1), x[0].double().requires_grad_())
    enabled("ar_full_load_fp32")
    assert_close(torch.zeros(1, 40000, device=device).softmax(1), torch.full((1, 40000), 1 / 40000, device=device))
    assert x.half().softmax(1).dtype == torch.float16
    with pytest.raises(IndexError):
        x.softmax(3)
    assert not launches


@pytest.mark.other_specs
def test_modules_can_be_disabled_in_any_order(load, x, enabled, launches):
    enabled("ara_online_fp32")
    enabled("auto")
    load("ara_online_fp32").disable()
    x.half().softmax(1)
    load("auto").disable()
    x.softmax(1)
    assert len(launches) == 1


@pytest.mark.other_specs
def test_enable_for_log_softmax_and_for_filled_rows(x, enabled, launches):
    enabled("ara_recompute_log_bf16")
    assert_close(torch.nn.LogSoftmax(1)(x.bfloat16()).double(), x.bfloat16().double().log_softmax(1), rtol=0.01, atol=0)
    assert len(launches) == 1
    enabled("ar_online_masked_fp16")
    y = (masked := torch.full_like(x, -torch.inf).half().requires_grad_()).softmax(-1)
    assert not y.any() and not torch.autograd.grad(y, masked, x.half())[0].any()
