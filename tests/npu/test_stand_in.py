"""Everyday PyTorch on the stand-in's device. Where the CPU can do the same, it gives the right answer."""

import copy
import gc
import io
import pickle
import sys

import pytest
import torch
from support import shipped
from torch import nn
from torch.testing import assert_close

import codegen


@pytest.fixture(scope="module", autouse=True)
def torch_npu():
    codegen.torch_module(shipped("auto"), "ascend950")
    return sys.modules["torch_npu"]


def loaded(value, zipped=True, **options):
    torch.save(value, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    return torch.load(io.BytesIO(file.getvalue()), **options)


def test_a_moved_module_keeps_its_tied_weights_and_an_optimiser_made_earlier():
    model = nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 4, bias=False))
    weight = model[1].weight = model[0].weight
    optimiser, before = torch.optim.SGD(model.parameters(), lr=1), weight.detach().clone()
    model.to("npu")(torch.tensor([1]).npu()).sum().backward()
    optimiser.step()
    assert model[0].weight is model[1].weight is weight and weight.device.type == "npu"
    assert model.cpu()[1].weight is weight
    assert_close(weight, before - weight.grad)
    assert weight.grad.any()


@pytest.mark.parametrize(
    "copied",
    [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), loaded, lambda x: loaded(x, zipped=False)],
    ids=["deepcopy", "pickle", "save", "legacy save"],
)
def test_a_tensor_is_copied_with_its_device_its_strides_and_its_queued_values(copied, torch_npu):
    x = torch.arange(6.0).view(2, 3).to("npu:1")
    for tensor in (x.T[1:], x.bfloat16(), x[:0].clone(), torch_npu.npu_format_cast(x, 29)):
        assert_close(copied(tensor), tensor, check_stride=True)


def test_a_file_is_loaded_onto_the_device_that_is_asked_for():
    assert_close(loaded(torch.ones(2), map_location="npu:1"), torch.ones(2, device="npu:1"))
    assert_close(loaded(torch.ones(2).npu(), map_location="cpu"), torch.ones(2))


def test_pinned_memory_and_copies_that_need_not_block():
    (batch,) = torch.utils.data.DataLoader(torch.arange(4.0), batch_size=4, pin_memory=True)
    assert batch.is_pinned() and torch.ones(2, pin_memory=True).is_pinned() and not torch.ones(2).is_pinned()
    back = batch.to("npu", non_blocking=True).to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert back.tolist() == [0, 1, 2, 3]


def test_what_transformers_imports_and_calls():
    from torch_npu import npu_fusion_attention

    with pytest.raises(NotImplementedError, match="attn_implementation"):
        npu_fusion_attention()
    torch.npu.manual_seed(3)
    states, first = torch.npu.random.get_rng_state_all(), torch.rand(2, device="npu")
    torch.npu.random.set_rng_state_all(states)
    assert_close(torch.rand(2, device="npu"), first)


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_a_recurrent_layer_has_the_cpus_gradients(layer):
    torch.manual_seed(0)
    model, x = layer(3, 2), torch.randn(4, 2, 3)
    want = torch.autograd.grad(model(x)[0].square().sum(), list(model.parameters()))
    got = torch.autograd.grad(model.npu()(x.npu())[0].square().sum(), list(model.parameters()))
    assert_close(got, want, check_device=False)


@pytest.mark.parametrize("layer", [nn.BatchNorm1d, nn.InstanceNorm1d])
@pytest.mark.parametrize("tracks", [True, False])
def test_a_norm_has_the_cpus_running_statistics_and_gradients(layer, tracks):
    def trained(device):
        model = layer(3, affine=True, track_running_stats=tracks).to(device)
        x = torch.arange(24.0, device=device).view(2, 3, 4)
        model(model(x).exp()).sin().sum().backward()
        return model.state_dict(), model.weight.grad, model.eval()(x)

    assert_close(trained("npu"), trained("cpu"), check_device=False)


def test_an_encoder_is_evaluated_with_a_padding_mask():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()
    x, padding = torch.randn(1, 3, 4), torch.tensor([[False, False, True]])
    with torch.no_grad():
        want = model(x[:, :2])
        assert_close(model.npu()(x.npu(), src_key_padding_mask=padding.npu())[:, :2].cpu(), want)


@pytest.mark.filterwarnings("error:An output with")
def test_autocast_and_a_loss_scaler_train_a_transformer_layer():
    model, scaler = nn.TransformerEncoderLayer(4, 2, 8).npu(), torch.npu.amp.GradScaler(init_scale=2)
    optimiser, before = torch.optim.AdamW(model.parameters()), model.linear1.weight.clone()
    with torch.npu.amp.autocast():
        x = torch.randn(2, 3, 4, device="npu")
        assert torch.addmm(x[0, 0], x[0], x[:, :2].reshape(4, 4).half()).dtype == torch.float16
        loss = nn.functional.mse_loss(model(x), x.half())
    scaler.scale(loss).backward()
    scaler.step(optimiser)
    assert loss.dtype == torch.float32 and not torch.equal(model.linear1.weight, before)


def test_a_generator_of_the_device_advances():
    def draws(device):
        generator = torch.Generator(device).manual_seed(1)
        return [torch.randn(2, device=device, generator=generator).tolist() for _ in range(2)]

    assert draws("npu") == draws("cpu")


def test_storage_is_resized_and_replaced(torch_npu):
    x = torch_npu.npu_format_cast(torch.arange(2.0).npu(), 29)
    x.untyped_storage().resize_(64)
    assert x.tolist() == x.resize_(99)[:2].tolist() == [0, 1]
    assert x.is_set_to(x.detach()) and not x.is_set_to(x.clone()) and not x.is_set_to(x[1:])
    assert x.set_().resize_(2).fill_(3).tolist() == [3, 3]


def test_streams_events_and_memory():
    gc.collect()
    stream, event, before = torch.npu.Stream("npu:1"), torch.npu.Event(), torch.npu.memory_allocated()
    with torch.npu.device(1), torch.npu.stream(stream):
        x = torch.empty(1000, device="npu")
        event.record()
    x.record_stream(torch.npu.default_stream(1))
    torch.npu.current_stream().wait_event(event)
    assert event.query() and stream.query() and x.device.index == 1 and torch.npu.current_device() == 0
    assert torch.npu.max_memory_allocated() >= torch.npu.memory_allocated() == before + 4000


def test_what_a_script_for_an_npu_starts_with():
    torch.npu.init()
    torch.npu.set_compile_mode(jit_compile=False)
    torch.npu.manual_seed(5)
    torch.npu.set_stream(stream := torch.npu.Stream())
    current = torch.npu.current_stream()
    torch.npu.set_stream(torch.npu.default_stream())
    assert current == stream and torch.npu.initial_seed() == 5 and not torch.npu.is_current_stream_capturing()


def test_a_mistake_is_raised_by_its_own_call():
    with pytest.raises(RuntimeError, match="must match"):
        torch.empty(2, device="npu").copy_(torch.ones(3))
    with pytest.raises(RuntimeError, match="single memory location"):
        torch.empty(1, device="npu").expand(3).copy_(torch.ones(3))
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(2**50, device="npu")
