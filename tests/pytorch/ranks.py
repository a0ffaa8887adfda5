"""log_prob over three processes that hold unequal ranges of the classes. test_group.py runs this as a program."""

import importlib
import math
import multiprocessing
import sys
from datetime import timedelta
from pathlib import Path

import torch
import torch._dynamo  # registering an op imports it, which takes seconds, so it is done once before the fork
from torch import distributed
from torch.testing import assert_close

ROOT = Path(__file__).parents[2]


def cases():
    """Each is x, index, the first class of each rank and the end, and the other arguments."""
    torch.manual_seed(0)
    x = 3 * torch.randn(10, 12)
    x[1, :3] = x[2, 3:] = x[3, :3] = x[4] = -math.inf  # some ranks hold only -inf, and in row 3 also the index
    x[5], x[6, 4], x[7, 0] = 1e8, math.inf, math.nan
    yield x, torch.tensor([11, 4, 2, 0, 1, 3, 0, -100, 12, -1]), [0, 3, 5, 12], {"scale": 0.7}
    # The ignored index is a class, and is also what the last rank's class 4 would be called there. One rank has none.
    index = torch.tensor([[4, 1, 0], [2, 3, 4]], dtype=torch.int32)
    yield torch.randn(2, 5, 3), index, [0, 3, 3, 5], {"dim": 1, "ignore_index": 1}
    # Several indices, of which some repeat, some are ignored and one is no class.
    several = torch.tensor([[[4, 1, 0], [4, 1, 1], [0, 1, 3]], [[2, 3, 7], [1, 3, 0], [4, 3, 2]]])
    yield torch.randn(2, 5, 3), several, [0, 3, 3, 5], {"dim": 1, "ignore_index": 1, "scale": 2}


def with_gradient(log_prob, x, index, **options):
    results = log_prob(x := x.clone().requires_grad_(), index, **options)
    gradients = [torch.full_like(result, weight) for weight, result in enumerate(results, 1)]
    return results, torch.autograd.grad(results, x, gradients)[0]


def from_hidden_states(target, device, mode, rank, group):
    """Rank 1 has no classes, and rank 2 has several chunks. This module has a softcap, so log_prob tries it too."""
    import codegen

    module = codegen.torch_module(codegen.load_spec(ROOT / "examples" / "linear_log_prob.yaml"), target)
    module.CHUNK_CLASSES, classes = 4, slice(*[0, 3, 3, 12][rank : rank + 2])
    hidden, weight = (torch.randn(length, 8).to(device).requires_grad_() for length in (4, 12))
    index, function = torch.tensor([11, 2, -100, 3], device=device), module.linear_log_prob
    if mode == "compiled":
        function = torch.compile(function, fullgraph=True, backend="aot_eager")
    capped = {"scale": 1.5, "softcap": 2.0}
    sharded = capped | {"group": group, "class_start": classes.start}
    got = function(hidden, weight[classes], index, **sharded)
    want = module.log_prob(hidden @ weight.T, index, **capped)
    assert_close(got, want)
    ours, whole = (torch.autograd.grad(sum(each).square().sum(), (hidden, weight)) for each in (got, want))
    assert_close((ours[0], ours[1][classes]), (whole[0], whole[1][classes]), rtol=1e-4, atol=1e-4)

    x = (hidden @ weight.T).detach()
    x[0, :3] = x[1, 5] = -math.inf
    got, dx = with_gradient(module.log_prob, x[:, classes], index, **sharded)
    want, whole_dx = with_gradient(module.log_prob, x, index, **capped)
    assert_close((got, dx), (want, whole_dx[:, classes]))


def load(target):
    if target == "triton":
        sys.path.insert(0, str(ROOT / "generated" / "log_prob" / "triton"))
        return importlib.import_module("log_prob_auto")
    import codegen

    spec = codegen.load_spec(ROOT / "specs" / "log_prob.yaml")
    return codegen.torch_module(spec.model_copy(update={"torch_npu": True, "targets": (target,)}))


def run(rank, target, device, mode, store):
    distributed.init_process_group("gloo", f"file://{store}", timedelta(seconds=120), world_size=3, rank=rank)
    log_prob, group = load(target).log_prob, distributed.group.WORLD
    sent, all_gather = [], distributed.all_gather
    for number, (x, index, starts, options) in enumerate(cases()):
        x, index, dim = x.to(device), index.to(device), options.get("dim", -1)
        start, length = starts[rank], starts[rank + 1] - starts[rank]
        shard, sharded = x.narrow(dim, start, length), options | {"group": group, "class_start": start}
        want, whole_dx = with_gradient(log_prob, x, index, **options)

        distributed.all_gather = lambda gathered, ours, group: sent.append(ours) or all_gather(gathered, ours, group)
        outcomes = [with_gradient(log_prob, shard, index, **sharded)]
        distributed.all_gather = all_gather
        assert len(sent) == number + 1 and sent[-1].numel() <= 5 * index.numel()
        if number == 0 and mode == "compiled":
            compiled = torch.compile(log_prob, fullgraph=True, backend="aot_eager")
            outcomes.append(with_gradient(compiled, shard, index, **sharded))

        for got, dx in outcomes:
            assert_close(got, want, equal_nan=True)
            assert_close(dx, whole_dx.narrow(dim, start, length), equal_nan=True)

    # Every rank claims the classes 0 and 1, and none has class 2.
    x, index = torch.zeros(2, 2, device=device), torch.tensor([1, 2], device=device)
    got, dx = with_gradient(log_prob, x, index, group=group, class_start=0)
    assert got.log_prob.isnan().all() and dx.isnan().all()
    if target == "triton" or mode == "compiled":  # a chip would have to build one more spec
        from_hidden_states(target, device, mode, rank, group)
    distributed.destroy_process_group()


if __name__ == "__main__":
    torch.set_num_threads(1)
    ranks = [multiprocessing.get_context("fork").Process(target=run, args=(rank, *sys.argv[1:])) for rank in range(3)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    sys.exit(any(process.exitcode for process in ranks))
