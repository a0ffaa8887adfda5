"""The checks of `verify` over the family of specs. They grow as a sum; test_product.py has the product.

Shapes are the schedule's business, so each schedule runs the geometry checks with one op. Values are the op's, so each
op runs its hard cases on `auto`. The schedules take the other options in pairs. test_coverage.py runs plain `auto`.
"""

from itertools import cycle, product

import pytest
from support import ROOT, SCHEDULES, passes, program, spec_of, succeed

import codegen
from codegen.execute.ascend import programs
from codegen.generation import generate_target
from codegen.verify import ascend, triton

CHIPS = ["ascend950", "ascend910b"]
TARGETS = [*CHIPS, "triton"]
ADJUST = "{from: [lowest, -inf, 7], to: -0.5}"
OPTIONS = {
    "op": ["softmax", "log_softmax"],
    "adjust": [None, ADJUST],
    "dtypes": ["fp32", "fp16", "bf16", "[{input: bf16, output: fp32}]"],
}
# Every value of one option meets every value of each other option, and each schedule meets both ops and both adjusts.
ROWS = [(0, 0, 0), (1, 1, 0), (0, 1, 1), (1, 0, 1), (0, 0, 2), (1, 1, 2), (0, 1, 3), (1, 0, 3)]


def options(row):
    return {key: values[index] for (key, values), index in zip(OPTIONS.items(), ROWS[row % len(ROWS)], strict=True)}


def all_checks(spec, target):
    if target == "triton":
        return triton.checks(program(spec, target))
    kernels = programs(spec, codegen.chips.CHIPS[target], generate_target(spec, target))
    return [check for kernel in kernels for check in ascend.checks(kernel)]


# Each algorithm and each layout still runs on each chip without these, and test_product.py has them.
LEFT_OUT = [("AR", "recompute", "ascend910b"), ("ARA", "recompute", "ascend950"), ("AR", "online", "ascend910b")]
LEFT_OUT += [("ARA", "full_load", "ascend910b"), ("AR", "full_load", "ascend950")]
EACH_SCHEDULE = [(*schedule, target) for schedule in SCHEDULES[:-1] for target in TARGETS]


@pytest.mark.parametrize(("layout", "algorithm", "target"), [case for case in EACH_SCHEDULE if case not in LEFT_OUT])
def test_each_schedule(layout, algorithm, target):
    row = 2 * SCHEDULES.index((layout, algorithm)) + TARGETS.index(target)
    spec = spec_of(layout=layout, algorithm=algorithm, **options(row))
    if target == "triton":
        passes(all_checks(spec, target), most_work=30_000)
    else:
        kernel = program(spec, target)
        passes(ascend.geometry_checks(kernel, spec.dtypes[0], budget=2_000_000), most_work=200_000)
        passes(ascend.named_checks(kernel, spec.dtypes[0]), most_work=80_000)


@pytest.mark.parametrize("target", TARGETS)
def test_log_softmax_on_resident_and_split_slices(target):
    spec = spec_of(op="log_softmax", dtypes="fp16", adjust="{from: [0xFBFF, -inf], to: lowest}", autograd=True)
    if target == "triton":
        passes(all_checks(spec, target), most_work=25_000)
    else:
        passes(ascend.named_checks(program(spec, target, *spec.dtypes), *spec.dtypes), most_work=400_000)


ADJUST_LAYOUTS = [("block", "ND"), ("row", "ND"), ("block", "NZ")]


def standalone(max_layout, res_layout, dtypes):
    adjust = "{from: [lowest, 0, 15], to: -inf}"
    return spec_of(op="adjust_softmax_res", dtypes=dtypes, adjust=adjust, max_layout=max_layout, res_layout=res_layout)


# The kernel is the same for both chips, so they take turns.
@pytest.mark.parametrize(
    ("layouts", "target"), [*zip(ADJUST_LAYOUTS, cycle(CHIPS)), *product(ADJUST_LAYOUTS, ["triton"])], ids=str
)
def test_standalone_adjust(layouts, target):
    turn = ADJUST_LAYOUTS.index(layouts) + 1 + (target == "triton")
    spec = standalone(*layouts, ["fp32", "fp16", "[{res: fp16, max: fp32}]", "[{res: fp32, max: fp16}]"][turn % 4])
    if target == "triton":
        passes(all_checks(spec, target))
    else:
        kernel = program(spec, target)
        passes([*ascend.named_checks(kernel, *spec.dtypes), *ascend.geometry_checks(kernel, *spec.dtypes, 1_000_000)])


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("layouts", ADJUST_LAYOUTS, ids="-".join)
def test_standalone_adjust_with_every_pair(layouts, target):
    passes(all_checks(standalone(*layouts, "[fp32, fp16, {res: fp16, max: fp32}, {res: fp32, max: fp16}]"), target))


UNUSUAL = {
    "fill with NaN": {"dtypes": "[fp16, bf16]", "adjust": "{from: 0xFBFF, to: .nan}"},
    "odd tile": {"algorithm": "online", "dtypes": "bf16", "chunk": "{r: 700, a0: 40}"},
    "odd row chunk": {"layout": "AR", "algorithm": "recompute", "dtypes": "fp32", "chunk": "{r: 1000}"},
    "least chunk": {"algorithm": "online", "dtypes": "fp16", "chunk": "{r: 1, a0: 1}"},
}


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_specs(name, target):
    passes(all_checks(spec_of(**UNUSUAL[name]), target))


OTHER_OPTIONS = ("scale", "batch_invariant", "autograd", "torch_npu")
FUSED_OR_MASKED = [
    *({"op": op} for op in ("logsumexp", "cross_entropy", "log_prob")),
    {"op": "log_prob", "entropy": True},
    {"op": "log_prob", "entropy": True, "softcap": True},
    {"op": "cross_entropy", "softcap": True, "label_smoothing": True},
    {"mask": "add"},
    {"causal": True},
    {"op": "log_softmax", "mask": "keep", "causal": True, "adjust": "{from: -inf, to: 0}"},
]


def test_the_whole_matrix_renders_formatted(tmp_path):
    specs = [
        spec_of(layout=layout, algorithm=algorithm, autograd=dtypes != "fp16", op=op, adjust=adjust, dtypes=dtypes)
        for (layout, algorithm), op, adjust, dtypes in product(
            SCHEDULES, OPTIONS["op"], OPTIONS["adjust"], ["fp16", "[fp32, bf16, {input: fp16, output: fp32}]"]
        )
    ]
    specs += [standalone(*layouts, dtypes) for layouts in ADJUST_LAYOUTS for dtypes in ("fp16", "[fp32, fp16]")]
    specs += [spec_of(**keys) for keys in UNUSUAL.values()]
    specs += [  # each op and each kind of mask, with none of the other options and with all of them
        spec_of(dtypes="[fp32, bf16]", **keys, **dict.fromkeys(OTHER_OPTIONS, on))
        for keys, on in product(FUSED_OR_MASKED, (False, True))
    ]
    files = {}
    for index, spec in enumerate(specs):
        for path, text in codegen.generate(spec).items():
            files.setdefault(text, tmp_path / f"{index}-{path.replace('/', '-')}")  # many are alike
            assert spec.adjust or not ("adjust" in text.lower() or "replaced" in text.lower()), path
    for text, path in files.items():
        path.write_text(text)
        assert path.suffix == ".md" or max(map(len, text.splitlines())) <= 120, path
    # Templates choose their own line breaks, since the length of a name is the user's.
    (tmp_path / ".clang-format").write_text((ROOT / ".clang-format").read_text())
    style = "--style={BasedOnStyle: InheritParentConfig, ColumnLimit: 0}"
    sources = [path for path in files.values() if path.suffix in (".h", ".cpp", ".asc")]
    succeed("clang-format", "--dry-run", "--Werror", style, *sources)
    modules = [path for path in files.values() if path.suffix == ".py"]
    succeed("ruff", "format", "--diff", "--no-cache", "--config", ROOT / "pyproject.toml", *modules)
    succeed("ruff", "check", "--no-cache", "--isolated", "--select", "F", *modules)
