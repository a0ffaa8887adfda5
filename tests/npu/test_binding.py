"""What is particular to the NPU package: how it launches. tests/pytorch holds what it shares with the Triton module."""

import ctypes
import sys
from functools import cache

import pytest
import torch
from support import shipped, spec_of
from torch.testing import assert_close

import codegen
from codegen.chips import ASCEND950
from codegen.execute.pytorch.modules import npu_module
from codegen.generation import generate_target

CHIPS = ["ascend950", "ascend910b"]
ROWS = {"layout": "AR", "algorithm": "full_load", "dtypes": "fp32", "torch_npu": "true"}


@cache
def package(stem, target):
    return codegen.torch_module(shipped(stem), target)


@pytest.fixture
def softmax():
    return package("auto", "ascend950").softmax


@pytest.fixture
def torch_npu(softmax):
    return sys.modules["torch_npu"]


# Linked into a package, this takes the place of torch_npu's function, so the binding launches at once.
OVERTAKING = """
#include <functional>
#include <string>
namespace at_npu::native {
struct OpCommand {
    static void RunOpApi(const std::string&, std::function<int()> launch, bool);
};
void OpCommand::RunOpApi(const std::string&, std::function<int()> launch, bool) { launch(); }
}
extern "C" { [[gnu::visibility("default")]] int tilings = 0; }
"""


@pytest.fixture(scope="module")
def overtaking():
    """A package that launches without the queue, and counts its tilings."""
    spec = spec_of(**ROWS, name="overtaking")
    files = generate_target(spec, "ascend950")
    counting = files["pytorch/entries.asc"].replace("return PlanOf(", "return ++tilings, PlanOf(")
    return npu_module(spec, ASCEND950, files | {"pytorch/entries.asc": OVERTAKING + counting})


def written_just_before(softmax):
    x = torch.zeros(2, device="npu")
    torch.npu.synchronize()
    return softmax(x.copy_(torch.tensor([0.0, 1.0])), 0).tolist()


def test_a_launch_waits_for_the_op_that_makes_its_input(softmax):
    assert written_just_before(softmax) == pytest.approx([0.2689, 0.7311], abs=1e-4)


def test_a_launch_that_overtakes_the_queue_is_wrong(overtaking):
    assert written_just_before(overtaking.softmax) == [0.5, 0.5]


def test_a_new_shape_is_tiled_once_and_a_known_one_not_again(overtaking):
    tilings, counts = ctypes.c_int.in_dll(overtaking._library, "tilings"), []
    for length in (11, 12, 11):
        tilings.value = 0
        overtaking.softmax(torch.empty(length, device="npu"), 0)
        torch.npu.synchronize()
        counts.append(tilings.value)
    assert counts == [1, 1, 0]


def test_a_row_that_does_not_fit_is_refused_by_the_call_itself(overtaking):
    with pytest.raises(ValueError, match=r"\[1, 100000, 1\].*algorithm: auto"):
        overtaking.softmax(torch.empty(100000, device="npu"), 0)


def test_the_workspace_outlives_the_call(softmax, torch_npu):
    y = softmax(torch.zeros(1, 65536, device="npu"), 1)
    for size in range(6, 18):
        torch.empty(2**size, dtype=torch.uint8, device="npu").copy_(torch.tensor(255))
    assert (y.cpu() == 2**-16).all()
    assert torch_npu.last_launch()[2] > 1  # so the cores did share the row


def test_the_host_does_not_wait_for_the_forward_or_the_backward(softmax):
    x, dy = torch.zeros(4, 2).npu().T.requires_grad_(), torch.ones(2, 4).npu()
    y = softmax(x, 1)
    (dx,) = torch.autograd.grad(y, x, dy)
    firsts = [ctypes.c_float.from_address(tensor.data_ptr()) for tensor in (y, dx)]  # the model's memory is the host's
    assert [str(first.value) for first in firsts] == ["nan", "nan"]
    torch.npu.synchronize()
    assert [first.value for first in firsts] == [0.25, 0]


def test_it_launches_on_the_tensors_device_and_that_devices_current_stream(softmax, torch_npu):
    x, stream = torch.zeros(2, device="npu:1"), torch.npu.Stream(1)
    with torch.npu.stream(stream), torch.accelerator.device_index(0):
        y = softmax(x, 0)
        assert torch.npu.current_device() == 0
    assert (y.device, y.tolist()) == (x.device, [0.5, 0.5])
    assert torch_npu.last_launch()[:2] == (1, stream.stream_id)


def test_it_keeps_to_the_cores_that_a_stream_or_a_device_is_given(softmax, torch_npu):
    x, stream = torch.randn(1, 40000, device="npu:1"), torch.npu.Stream(1)

    def cores():
        assert_close(softmax(x, 1).cpu(), x.cpu().softmax(1))
        return torch_npu.last_launch()[2]

    assert cores() > 3
    torch.npu.set_device_limit(1, vector_num=3)
    torch.npu.set_stream_limit(stream, vector_num=2)
    assert cores() <= 3
    with torch.npu.stream(stream):
        assert cores() <= 2
    torch.npu.set_device_limit(1, vector_num=65535)


def test_a_private_format_is_converted(softmax, torch_npu):
    x, dy = torch.randn(2, 16, 16)
    private_x, private_dy = (torch_npu.npu_format_cast(tensor.npu(), 29) for tensor in (x, dy))
    y, want = softmax(private_x.requires_grad_()[1:], 1), x.requires_grad_()[1:].softmax(1)
    assert_close(y.cpu(), want)
    assert_close(torch.autograd.grad(y, private_x, private_dy[1:])[0].cpu(), torch.autograd.grad(want, x, dy[1:])[0])


def test_a_tensor_elsewhere_is_refused(softmax):
    with pytest.raises(RuntimeError, match="x is on cpu: move it to an NPU"):
        softmax(torch.zeros(2), 0)


def test_another_chip_is_refused_by_the_call_itself(softmax, monkeypatch):
    x = torch.zeros(23, 7, device="npu")  # a new shape, as every shape is on a real device of the wrong kind
    torch.npu.synchronize()
    monkeypatch.setenv("CPU_MODEL_ARCH", "2201")
    for _ in range(2):
        with pytest.raises(RuntimeError, match=r"for dav-3510, but the NPU is dav-2201.* ascend910b for dav-2201"):
            softmax(x, 1)
    monkeypatch.setenv("CPU_MODEL_ARCH", "3510")
    assert softmax(x, 1).sum().item() == pytest.approx(23)


def test_a_failed_launch_is_raised_before_its_result_is_read_and_spoils_no_other(softmax, monkeypatch):
    x = torch.zeros(2, device="npu")
    torch.npu.synchronize()
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match=r"forward_fp32 failed.* 507000"):
        patch.setenv("CPU_MODEL_LAUNCH_ERROR", "507000")
        y, other = softmax(x, 0), x.clone()
        y.cpu()
    assert other.tolist() == [0, 0]
    assert softmax(x, 0).tolist() == [0.5, 0.5]


def test_torch_compile_takes_it_with_its_default_backend(softmax):
    x = torch.randn(3, 5, device="npu")
    assert_close(torch.compile(lambda t: softmax(2 * t, 0), fullgraph=True)(x).cpu(), (2 * x.cpu()).softmax(0))


@pytest.mark.full
@pytest.mark.parametrize("target", CHIPS)
def test_specs_of_one_name_keep_their_own_kernels(target):
    specs = [spec_of(**ROWS, adjust=f"{{from: -inf, to: {to}}}") for to in (2, 3)]
    modules = [codegen.torch_module(spec, target) for spec in specs]
    x = torch.full((1, 2), -torch.inf, device="npu")
    for module, to in zip(modules, (2, 3), strict=True):
        assert module.softmax(x, 1).tolist() == torch.vmap(module.softmax, (0, None))(x, 0).tolist() == [[to, to]]
    assert codegen.torch_module(specs[0], target) is modules[0]


@pytest.mark.full
@pytest.mark.parametrize(("target", "layout"), [("ascend910b", "ND"), ("ascend950", "NZ")])
def test_adjust_softmax_res_fills_a_view_in_place(target, layout):
    keys = {"op": "adjust_softmax_res", "dtypes": "fp32", "adjust": "{from: 5, to: 7}", "res_layout": layout}
    adjust = codegen.torch_module(spec_of(**keys, torch_npu="true"), target).adjust_softmax_res
    whole, maxima = torch.ones(3, 2, 32, device="npu"), torch.tensor([[0.0] * 8, [5.0] * 8], device="npu")
    part = (slice(1, None), slice(None), slice(16)) if layout == "NZ" else (1, slice(None), slice(16))
    assert not adjust(whole[part], maxima + 1) and (whole == 1).all()
    assert adjust(whole[part], maxima)
    want = torch.ones(3, 2, 32)
    want[part][..., 1, :] = 7
    assert_close(whole.cpu(), want)


def test_torch_module_says_what_to_change():
    with pytest.raises(codegen.CodegenError, match="add `torch_npu: true`"):
        codegen.torch_module(shipped("ara_online_fp16"), "ascend950")
    with pytest.raises(codegen.CodegenError, match="has no target ascend910b"):
        codegen.torch_module(shipped("ara_online_fp16"), "ascend910b")
