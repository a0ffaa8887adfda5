"""softmax as a plain op: its results, gradients, views, launches and errors."""

import gc
import os
import subprocess
import sys
from random import Random

import pytest
import torch

FP32 = [
    "auto",
    *(pytest.param(name, marks=pytest.mark.other_specs) for name in ("ara_online_fp32", "ar_full_load_fp32")),
]


def assert_softmax(y, x, dim):
    relative = 2e-5 if y.dtype == torch.float32 else 1.5 * torch.finfo(y.dtype).eps
    smallest = torch.finfo(y.dtype).tiny * relative
    torch.testing.assert_close(y.double(), torch.softmax(x.double(), dim), rtol=relative, atol=smallest, equal_nan=True)


@pytest.mark.other_specs
def test_the_tutorial_tensor_passes_allclose(load, device):
    x = torch.randn(583, 931, device=device)
    assert torch.allclose(load("ar_full_load_fp32").softmax(x, -1), torch.softmax(x, -1))


@pytest.mark.parametrize("dtype", ["fp16", "bf16", "fp32", "fp16_fp32"])
@pytest.mark.other_specs
def test_the_online_kernel_in_each_type(load, device, dtype):
    module = load(f"ara_online_{dtype}")
    ((source, result),) = module._DTYPES
    x = (3 * torch.randn(2, 300, 72, device=device)).to(source)
    x[0, :128, 0] = x[1, :, 1] = -torch.inf
    y = module.softmax(x, 1, result)
    assert y.dtype == result
    assert_softmax(y, x, 1)


VIEWS = {
    "transposed": lambda x: x[0].T,
    "sliced": lambda x: x[::2, 1:, ::3],
    "expanded": lambda x: x[:, :1].expand(6, 5, 16),
    "offset by one": lambda x: x.flatten()[1:241].view(3, 5, 16),
    "padded rows": lambda x: x[..., :12],
    "permuted": lambda x: x.permute(2, 0, 1),
}


@pytest.mark.parametrize("folder", FP32)
@pytest.mark.parametrize("view", VIEWS)
def test_views_are_right_and_not_copied(load, device, folder, view, launches):
    module, x = load(folder), VIEWS[view](torch.randn(6, 7, 16, device=device))
    for dim in range(-x.dim(), 0):
        assert_softmax(module.softmax(x, dim), x, dim)
    module.softmax(x, 1)
    assert launches[-1].tensors[0].data_ptr() == x.data_ptr()


@pytest.mark.parametrize("folder", FP32)
@pytest.mark.parametrize("cut", [slice(None, -1), slice(1, None)], ids=str)
def test_shifted_logits_are_not_copied(load, device, folder, cut, launches):
    x = torch.randn(3, 5, 37, device=device)[:, cut]
    y = load(folder).softmax(x, -1)
    assert_softmax(y, x, -1)
    assert y.is_contiguous()
    assert [launch.tensors[0].data_ptr() for launch in launches] == [x.data_ptr()]


def test_any_strides_give_the_right_result(load, device):
    random = Random(0)
    for _ in range(60):
        sizes = [random.choice([1, 2, 3, 4, 8]) for _ in range(random.randint(1, 4))]
        order = random.sample(range(len(sizes)), len(sizes))
        x = torch.randn([size + random.choice([0, 0, 1, 4]) for size in sizes], device=device)
        x, dim = x[tuple(map(slice, sizes))].permute(order), random.randrange(len(sizes))
        assert_softmax(load("auto").softmax(x, dim), x, dim)


@pytest.mark.parametrize("folder", FP32)
def test_scalars_and_empty_tensors(load, device, folder):
    softmax = load(folder).softmax
    assert softmax(torch.tensor(3.0, device=device), -1).tolist() == 1
    for shape in [(10, 0), (0, 5), (2, 0, 3), (2, 3, 0)]:
        assert softmax(torch.empty(shape, device=device), 1).shape == shape


@pytest.mark.parametrize("folder", ["auto", "ara_online_fp16"])
@pytest.mark.triton
def test_offsets_past_2_31(load, device, folder):
    storage = torch.empty(2**31 + 3, dtype=torch.float16, device=device)  # untouched pages cost nothing on the CPU
    x = storage.as_strided((3, 3), (2**30, 1)).copy_(torch.randn(3, 3))
    for view in (x, x.T):
        for dim in (0, 1):
            assert_softmax(load(folder).softmax(view, dim), view.clone(), dim)


@pytest.mark.parametrize(
    ("shape", "kernels"),
    [
        ((2, 8192, 1), ["resident"]),
        ((2, 20000, 1), ["partial", "merge"]),
        ((1024, 32768, 1), ["resident"]),
        ((1024, 8193, 1), ["online"]),
        ((1024, 50257, 1), ["online"]),
        ((1, 1000, 1024), ["resident"]),
        ((1, 131072, 64), ["partial", "merge"]),
    ],
    ids=str,
)
@pytest.mark.triton
def test_auto_launches_once_unless_too_few_programs_would_work(load, device, shape, kernels, launches):
    launches.stubbed = True
    load("auto").softmax(torch.empty(shape, dtype=torch.float16, device=device), 1)
    assert [launch.name for launch in launches] == [f"_{name}_kernel" for name in kernels]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(300, 8193, 1), (300, 50257, 1), (1, 131072, 64), (8, 150, 1024)], ids=str)
def test_large_tensors(load, shape, dtype):
    x = torch.randn(shape, device="cuda").to(dtype)
    for view in (x, x.mT.contiguous().mT):
        assert_softmax(load("auto").softmax(view, 1), x, 1)


@pytest.mark.triton
def test_ever_new_shapes_do_not_grow_the_memory(load, device, launches):
    softmax, x, launches.stubbed = load("auto").softmax, torch.empty(6000, device=device), True
    objects = []
    for lengths in (range(1, 3000), range(3000, 6000)):
        for length in lengths:
            softmax(x[:length], 0)
        launches.clear()
        gc.collect()
        objects.append(sys.getallocatedblocks())
    assert objects[1] - objects[0] < 3000


@pytest.mark.parametrize(("shape", "dim"), [((5, 33), -1), ((2, 9, 3, 7), 1), ((2, 20000), 1), ((4100, 9), 0)], ids=str)
def test_gradients_match_float64_autograd(load, device, shape, dim):
    x = torch.randn(shape, device=device, requires_grad=True)
    dy = torch.randn(shape[::-1], device=device).permute(*reversed(range(len(shape))))  # a view
    (got,) = torch.autograd.grad(load("auto").softmax(x, dim), x, dy)
    (want,) = torch.autograd.grad(torch.softmax(x.double(), dim), x, dy.double())
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-6 * want.abs().max().item())


def test_a_second_derivative_is_an_error_and_not_zero(load, device):
    x = torch.randn(2, 3, device=device, requires_grad=True)
    (gradient,) = torch.autograd.grad(load("auto").softmax(x, 1).square().sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="autograd"):
        gradient.sum().backward()


def test_dtype_float32_uses_the_fused_pair(load, device, launches):
    module, x = load("auto"), torch.randn(3, 50, device=device).bfloat16()
    assert_softmax(module.softmax(x, 1, dtype=torch.float32), x, 1)
    assert launches[0].tensors[0].dtype == torch.bfloat16


@pytest.mark.other_specs
def test_errors_say_what_to_change(load, device):
    softmax, x = load("ara_online_fp32").softmax, torch.zeros(2, 3, device=device)
    with pytest.raises(TypeError, match="add the pair to the spec's `dtypes`"):
        softmax(x.half(), 1)
    with pytest.raises(TypeError, match=r"Convert x or pass `dtype`$"):  # no spec may have this pair
        softmax(x, 1, torch.float16)
    with pytest.raises(IndexError, match="dim 2 is out of range"):
        softmax(x, 2)
    with pytest.raises(RuntimeError, match="autograd: true"):
        softmax(x.clone().requires_grad_(), 1)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        softmax(torch.autograd.forward_ad.make_dual(x, x), 1)
    with torch.no_grad():
        assert_softmax(softmax(x.requires_grad_(), 1), x, 1)


@pytest.mark.triton
def test_a_cpu_tensor_needs_the_interpreter(load):
    script = "import torch, softmax_auto; softmax_auto.softmax(torch.zeros(2), 0)"
    folder, environment = os.path.dirname(load("auto").__file__), os.environ | {"TRITON_INTERPRET": "0"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert "move it to a GPU, or set TRITON_INTERPRET=1" in done.stderr


@pytest.mark.triton
def test_a_module_imported_twice_works_both_times(load, device):
    first, second = load("auto"), load("./auto")  # `load` keeps a module for each spelling
    x = torch.randn(2, 3, device=device)
    assert first is not second
    assert torch.equal(first.softmax(x, 1), second.softmax(x, 1))


@pytest.mark.other_specs
def test_opcheck(load, device, opcheck):
    x = torch.randn(3, 5, 4, device=device)
    opcheck(load("auto")._op, (x.clone().requires_grad_(), 1, torch.float32))
    opcheck(load("auto")._backward_op, (x, x.clone(), 1, torch.float16))
    opcheck(load("ara_online_fp32")._op, (x.transpose(0, 2), 0, torch.float32))
    opcheck(load("adjust_softmax_res")._op, (x[0], torch.zeros(5, 8, device=device)))


def test_torch_compile_traces_it_whole(load, device):
    softmax, x = load("auto").softmax, torch.randn(3, 5, 4, device=device, requires_grad=True)
    compiled = torch.compile(lambda t: softmax(2 * t, -2).square(), fullgraph=True, backend="aot_eager")
    got, want = compiled(x), torch.softmax(2 * x, -2).square()
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(torch.autograd.grad(got.sum(), x), torch.autograd.grad(want.sum(), x))


@pytest.mark.other_specs
def test_torch_compile_keeps_the_in_place_fill(load, device):
    adjust, res = load("adjust_softmax_res").adjust_softmax_res, torch.ones(2, 3, device=device)
    maxima = torch.tensor([[torch.finfo().min] * 8, [1] * 8], device=device)
    assert torch.compile(lambda a, b: adjust(a, b), fullgraph=True, backend="aot_eager")(res, maxima)
    assert res.tolist() == [[0] * 3, [1] * 3]


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(64, 100, 8), (1, 100000, 64)])
def test_a_cuda_graph_captures_it(load, shape):
    softmax, x, graph = load("auto").softmax, torch.zeros(shape, device="cuda"), torch.cuda.CUDAGraph()
    softmax(x, 1)
    with torch.cuda.graph(graph):
        y = softmax(x, 1)
    x.normal_()
    graph.replay()
    assert_softmax(y, x, 1)


@pytest.mark.gpu
def test_it_launches_on_the_tensors_own_device(load):
    x = torch.randn(5, 7, device=f"cuda:{torch.cuda.device_count() - 1}")
    assert_softmax(load("auto").softmax(x, 1), x, 1)
