"""The checks of `verify` for the fused ops, the backward kernels and the options of `auto`.

Each op meets each target, and each option meets each target once. test_product.py has every combination.
"""

import pytest
from support import named, passes, program, spec_of

from codegen.chips import CHIPS
from codegen.execute.ascend import programs
from codegen.generation import generate_target
from codegen.verify import ascend, triton

ZEROED = "{from: -inf, to: 0}"
FILLED = "{from: [lowest, -inf], to: -0.5}"
LOG_PROB = {"op": "log_prob", "entropy": True, "scale": True}
OPTIONS = {"op": "cross_entropy", "softcap": True, "label_smoothing": True}
ATTENTION = {"scale": True, "mask": "drop", "causal": True, "adjust": ZEROED}


@pytest.mark.parametrize(
    ("target", "keys"),
    [
        ("ascend950", LOG_PROB | {"dtypes": "bf16"}),
        ("ascend910b", LOG_PROB | {"dtypes": "fp32", "batch_invariant": True}),
        ("ascend950", ATTENTION | {"op": "log_softmax", "dtypes": "fp32", "adjust": None, "mask": "keep"}),
        ("ascend910b", ATTENTION | {"dtypes": "bf16"}),
    ],
    ids=named,
)
def test_a_forward_and_its_backward_on_ascend(target, keys):
    spec = spec_of(autograd=True, **keys)
    for kernel in programs(spec, CHIPS[target], generate_target(spec, target)):
        passes(ascend.named_checks(kernel, *spec.dtypes), most_work=80_000)
        passes(ascend.geometry_checks(kernel, *spec.dtypes, budget=1_200_000), most_work=200_000)
        for check in ascend.invariance_checks(kernel, *spec.dtypes):
            if check.shape.r in (63, 301, 70001):
                check.run()


@pytest.mark.parametrize(
    ("target", "keys"),
    [
        ("ascend950", {"op": "logsumexp", "dtypes": "fp32", "scale": True, "autograd": True}),
        ("ascend950", OPTIONS | {"dtypes": "fp32", "autograd": True}),
        pytest.param("ascend910b", {"op": "logsumexp", "dtypes": "bf16"}, marks=pytest.mark.full),
        pytest.param("ascend950", {"op": "cross_entropy", "dtypes": "fp16"}, marks=pytest.mark.full),
        ("ascend910b", OPTIONS | {"dtypes": "fp32", "autograd": True}),
        ("ascend950", {"dtypes": "fp32", "mask": "add", "scale": True, "batch_invariant": True, "autograd": True}),
        # The backward must tell a slice of NaN from a filled one, on a chip where a NaN is not unequal to anything.
        ("ascend910b", {"op": "log_softmax", "dtypes": "fp16", "mask": "add", "autograd": True, "adjust": FILLED}),
    ],
    ids=named,
)
def test_the_values_alone_on_ascend(target, keys):
    spec = spec_of(**keys)
    files = {name: text for name, text in generate_target(spec, target).items() if not name.startswith("host/")}
    for kernel in programs(spec, CHIPS[target], files):
        passes(ascend.named_checks(kernel, *spec.dtypes), most_work=60_000)
        for check in ascend.invariance_checks(kernel, *spec.dtypes):
            check.run()


@pytest.mark.parametrize(
    "keys",
    [
        LOG_PROB | {"dtypes": "bf16"},
        {"op": "logsumexp", "dtypes": "fp16"},
        OPTIONS | {"dtypes": "fp32", "batch_invariant": True},
        ATTENTION | {"dtypes": "fp32"},
        {"op": "log_softmax", "dtypes": "bf16", "mask": "add", "scale": True},
    ],
    ids=named,
)
def test_on_triton(keys):
    """Every small case, and then each kind of dearer check once."""
    checks = list(triton.checks(program(spec_of(autograd=True, **keys), "triton")))
    dearer = ["gradient, view: transposed", "small tiles: one row", "gradient, small tiles: unaligned rows"]
    dearer += ["forms of scale", "forms of mask", "forms of index", "keepdim", "mean and sum", "shards of a group"]
    dearer += ["long rows under vmap", "a result with no gradient", "class weights", "several indices"]
    dearer += ["forms of options"]
    chosen = [check for check in checks if check.shape.size <= 20 and check.cost <= 4096]
    chosen += [check for check in checks if check.name == "batch invariance" and check.shape.r in (5, 203)]
    passes([*chosen, *{check.name: check for check in checks[::-1] if check.name in dearer}.values()])
