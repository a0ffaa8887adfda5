"""Every combination of the options, on every target. It runs only with `--full`.

All of `verify` for each would take half a day. So the combinations take the pairs of types in turn, and each runs a
share of the checks. `verify` runs whole on the shipped specs, in tests/commands/test_verify.py.
"""

import random
from itertools import product

import pytest
from support import SCHEDULES, named, passes, program, spec_of

from codegen.chips import CHIPS
from codegen.execute.ascend import programs
from codegen.generation import generate_target
from codegen.verify import ascend, triton

SOFTMAXES = ["softmax", "log_softmax"]
PLAIN = [
    {"op": op, "adjust": adjust, "layout": layout, "algorithm": algorithm}
    for op, adjust, (layout, algorithm) in product(SOFTMAXES, [None, "{from: [lowest, -inf, 7], to: -0.5}"], SCHEDULES)
]
MASKED = [
    {"op": op, "mask": mask, "causal": causal, "adjust": "{from: -inf, to: 0}" if causal else None}
    for op, mask, causal in product(SOFTMAXES, [None, "keep", "drop", "add"], [False, True])
]
FUSED = [{"op": "logsumexp"}, {"op": "cross_entropy"}, {"op": "log_prob"}, {"op": "log_prob", "entropy": True}]
FUSED += [
    {"op": "log_prob", "entropy": True, "softcap": True},
    {"op": "cross_entropy", "softcap": True, "label_smoothing": True},
]
SCALED_AND_INVARIANT = [keys | {"scale": True, "batch_invariant": True} for keys in FUSED + MASKED]
COMBINATIONS = PLAIN + FUSED + [keys for keys in MASKED if keys["mask"] or keys["causal"]] + SCALED_AND_INVARIANT
TARGETS = [*CHIPS, "triton"]
DTYPES = ["fp32", "fp16", "bf16", "[{input: fp16, output: fp32}]", "[{input: bf16, output: fp32}]"]
TRITON_SHARE = 5  # one check in this many


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("keys", COMBINATIONS, ids=named)
def test_each_combination(keys, target):
    turn = COMBINATIONS.index(keys) + TARGETS.index(target)
    dtypes = DTYPES if keys["op"] in SOFTMAXES else DTYPES[:3]
    spec = spec_of(dtypes=dtypes[turn % len(dtypes)], autograd=True, **keys)
    if target == "triton":
        checks = list(triton.checks(program(spec, target)))
        return passes(random.Random(turn).sample(checks, len(checks) // TRITON_SHARE), most_work=200_000)
    for kernel in programs(spec, CHIPS[target], generate_target(spec, target)):
        passes(ascend.named_checks(kernel, *spec.dtypes), most_work=200_000)
        passes(ascend.geometry_checks(kernel, *spec.dtypes, budget=2_000_000), most_work=200_000)
        for check in ascend.invariance_checks(kernel, *spec.dtypes):
            check.run()
