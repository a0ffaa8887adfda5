"""`torch_module` in a program that has imported triton already, and has several threads."""

import sys

import pytest
from homes import ANYWHERE
from support import SPECS, succeed

PROGRAM = """
import sys
from concurrent.futures import ThreadPoolExecutor

import torch
import triton

import codegen

path, target, device = sys.argv[1:]
sys.setswitchinterval(1e-5)

def work(seed):
    module = codegen.torch_module(codegen.load_spec(path), target=target)
    x = torch.randn(40, 300, generator=torch.Generator().manual_seed(seed))
    leaf = x.to(device).requires_grad_()
    y = module.softmax(leaf, -1)
    (dx,) = torch.autograd.grad(y, leaf, y.detach())
    want = x.softmax(-1)
    torch.testing.assert_close(y.detach().cpu(), want)
    torch.testing.assert_close(dx.cpu(), want * (want - want.square().sum(-1, keepdim=True)))
    return module

with ThreadPoolExecutor(4) as pool:
    assert len(set(pool.map(work, range(4)))) == 1
"""


@pytest.mark.parametrize(("target", "device"), [("triton", "cpu"), ("ascend950", "npu")])
def test_threads_get_one_whole_module_after_triton_was_imported(target, device):
    environment = {name: value for name, value in ANYWHERE.items() if name != "TRITON_INTERPRET"}
    environment |= {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
    succeed(sys.executable, "-c", PROGRAM, SPECS / "auto.yaml", target, device, env=environment)
