"""Every op, layout, algorithm, target and dtype pair, through the checks that `verify` runs."""

import pytest
from support import SCHEDULES, program, spec_of

import codegen
from codegen.verify import ascend, triton

TARGETS = ["ascend950", "ascend910b", "triton"]
SMALL = 2000  # elements; every pair runs a case up to this size


def slow_to_interpret(spec, target, shape):
    """test_verify.py runs these for the main spec."""
    chunk = getattr(spec, "chunk_r", None)
    return target == "triton" and (shape.size > 2**20 or (chunk and shape.r > 80 * chunk))


def run(spec, target):
    """The pairs take turns at the large cases, which keeps the whole product of options within minutes."""
    checks = list((triton if target == "triton" else ascend).checks(program(spec, target)))
    pairs, names = [pair.suffix for pair in spec.dtypes], list(dict.fromkeys(check.name for check in checks))
    ran = set()
    for check in checks:
        turn = (names.index(check.name) + len(spec.name)) % len(pairs)
        if (check.shape.size <= SMALL or pairs[turn] == check.pair) and not slow_to_interpret(
            spec, target, check.shape
        ):
            print(check.name, check.pair, check.shape)  # shown if the check raises
            if check.run() is not None:
                ran.add(check.pair)
    assert ran == set(pairs)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("layout", "algorithm"), SCHEDULES)
@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_inside_the_bounds(op, layout, algorithm, target):
    # Each schedule has `adjust` with one op and not with the other, and each op has it on each algorithm.
    adjusts = (op == "softmax") == (layout == "AR")
    adjust = "{from: [lowest, -inf, 7], to: %s}" % ("-0.5" if op == "softmax" else "lowest") if adjusts else None
    run(spec_of(op=op, layout=layout, algorithm=algorithm, adjust=adjust, autograd=algorithm == "auto"), target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "keys",
    [
        {"dtypes": "[fp16, bf16]", "adjust": "{from: 0xFBFF, to: .nan}"},
        {"algorithm": "online", "dtypes": "bf16", "chunk": "{r: 700, a0: 40}"},
        {"layout": "AR", "algorithm": "recompute", "dtypes": "fp32", "chunk": "{r: 1000}"},
    ],
    ids=["auto with adjust", "odd tile", "odd row chunk"],
)
def test_unusual_specs(keys, target):
    run(spec_of(**keys), target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("max_layout", "res_layout"), [("block", "ND"), ("row", "ND"), ("block", "NZ")])
def test_standalone_adjust(max_layout, res_layout, target):
    dtypes = "[fp32, fp16, {res: fp16, max: fp32}, {res: fp32, max: fp16}]"
    adjust = "{from: [lowest, 0, 15], to: -inf}"
    run(
        spec_of(op="adjust_softmax_res", dtypes=dtypes, adjust=adjust, max_layout=max_layout, res_layout=res_layout),
        target,
    )


@pytest.mark.parametrize(("layout", "algorithm"), SCHEDULES)
def test_without_the_key_there_is_no_trace_of_adjust(layout, algorithm):
    for path, text in codegen.generate(spec_of(layout=layout, algorithm=algorithm, autograd=True)).items():
        assert "adjust" not in text.lower() and "replaced" not in text.lower(), path
