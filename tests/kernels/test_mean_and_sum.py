"""The checks of `verify` for cross_entropy's mean and sum: they pass, and they catch an edit."""

import pytest
from support import spec_of

from codegen.chips import CHIPS
from codegen.errors import KernelFault
from codegen.execute.ascend import programs
from codegen.generation import generate_target
from codegen.verify import losses

SPEC = spec_of(op="cross_entropy", dtypes="fp32", autograd=True)


def run_checks(target, old="", new=""):
    files = generate_target(SPEC, target)
    assert any(old in text for text in files.values())
    for program in programs(SPEC, CHIPS[target], {name: text.replace(old, new) for name, text in files.items()}):
        for check in losses.checks(program):
            assert check.run() <= 1


@pytest.mark.parametrize("target", ["ascend950", pytest.param("ascend910b", marks=pytest.mark.full)])
def test_on_ascend(target):
    run_checks(target)


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "old", "new", "finding"),
    [
        ("ascend950", "Reg::Maxs(high, high, -1, mask);", "", "index at"),
        ("ascend910b", "Abs(marks, marks, length);", "", "wrong-value"),
        ("ascend910b", "parts == 1 && isMean != 0", "isMean != 0", "result at"),
    ],
)
def test_an_edit_is_caught(target, old, new, finding):
    with pytest.raises(KernelFault, match=finding):
        run_checks(target, old, new)
