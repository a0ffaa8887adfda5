"""The commands' arguments and their help."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent

from codegen import __version__
from codegen.ops import KEYWORDS
from codegen.ops.table import Scalar

_STATUS = "exit status: 0 for success, 1 when --check, verify or bench finds a fault, 2 for a bad spec, input or usage"
_TARGETS = "ascend950, ascend910b, triton, or a SoC such as Ascend910B4"
_AXIS = "the axis of a --shape to reduce; default: 1 of three, but else or with a mask the last"
_SPECS = "a YAML spec, or a folder of them"


def _parser(command: str, description: str, *examples: str) -> ArgumentParser:
    program = f"softmax-codegen {command}".strip()
    epilog = "examples:\n" + "".join(f"  {program} {example}\n" for example in examples) + f"\n{_STATUS}"
    return ArgumentParser(
        program, description=dedent(description), epilog=epilog, formatter_class=RawDescriptionHelpFormatter
    )


def _add_scalars(parser: ArgumentParser, scalars: Iterable[Scalar]) -> None:
    for scalar in scalars:
        needs = f" The spec needs `{scalar.when}: true`." if scalar.when else ""
        text = f"{scalar.meaning}{needs} Default: {'none' if scalar.may_be_none else scalar.default}"
        parser.add_argument(f"--{scalar.name.replace('_', '-')}", type=type(scalar.default), metavar="N", help=text)


def generate() -> ArgumentParser:
    parser = _parser(
        "",
        """\
        Writes softmax kernels in Ascend C and Triton to DIR/<spec file stem>/<target>/.
        `python -m codegen` is the same program.

        other commands, each with its own --help:
          run SPEC       runs the generated source on your data
          verify SPEC    runs it on edge cases against float64 NumPy
          explain SPEC   says which kernel and tiling a shape gets, why, and at what cost
          bench SPEC     checks and times it on a real GPU or NPU, beside PyTorch""",
        "specs/ara_online_fp16.yaml",
        "specs --check",
    )
    parser.add_argument("specs", nargs="+", type=Path, metavar="SPEC", help=_SPECS)
    parser.add_argument("--out", type=Path, default=Path("generated"), metavar="DIR", help="default: generated")
    parser.add_argument("--check", action="store_true", help="write nothing; print a diff of what is out of date")
    parser.add_argument("--version", action="version", version=f"softmax-codegen {__version__}")
    return parser


def run() -> ArgumentParser:
    parser = _parser(
        "run",
        "Runs the generated source: Ascend C on the CPU model, Triton on a GPU or its interpreter.",
        "specs/ara_online_fp16.yaml --target ascend950 --input x.npy --output y.npy",
        "specs/log_prob.yaml --input logits.npy --index labels.npy --axis -1 --scale 1.25 --output results.npz",
        "specs/adjust_softmax_res.yaml --input res.npy --max max.npy --output y.npy",
    )
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a YAML spec")
    parser.add_argument("--target", metavar="T", help=f"{_TARGETS}; default: the spec's first")
    parser.add_argument("--input", type=Path, required=True, metavar="X", help="a .npy file of floats, of any rank")
    parser.add_argument(
        "--output",
        type=Path,
        required=True,
        metavar="Y",
        help="a .npy file, or .npz for log_prob; bf16 becomes float32",
    )
    parser.add_argument(
        "--axis", type=int, metavar="N", help="the axis to reduce; default: 1 for ARA, the last for AR or with a mask"
    )
    parser.add_argument("--dtype", metavar="D", help="a pair, such as bf16 or fp16_fp32; default: by the input's type")
    parser.add_argument("--index", type=Path, metavar="I", help="each slice's class; log_prob also takes several")
    _add_scalars(parser, KEYWORDS.values())
    parser.add_argument(
        "--mask", type=Path, metavar="M", help="a .npy file that broadcasts to x, for a spec with `mask`"
    )
    parser.add_argument("--sources", type=Path, metavar="DIR", help="run this output folder, with its edits")
    parser.add_argument("--max", type=Path, metavar="MAX", help="the row maxima, for op: adjust_softmax_res")
    return parser


def verify() -> ArgumentParser:
    parser = _parser(
        "verify",
        "Runs the generated source on edge cases against float64 NumPy, for every target and dtype pair.",
        "specs/ara_online_fp16.yaml",
        "specs/ara_online_fp16.yaml --target ascend950 --sources generated/ara_online_fp16",
    )
    parser.add_argument("specs", nargs="+", type=Path, metavar="SPEC", help=_SPECS)
    parser.add_argument("--target", metavar="T", help=f"only this one: {_TARGETS}")
    parser.add_argument("--sources", type=Path, metavar="DIR", help="check this output folder, with its edits")
    parser.add_argument(
        "--shape", action="append", default=[], dest="shapes", metavar="SIZES", help="also check this one; repeatable"
    )
    parser.add_argument("--axis", type=int, metavar="N", help=_AXIS)
    return parser


def explain() -> ArgumentParser:
    parser = _parser(
        "explain",
        "Says which kernel and tiling a shape gets, why, and at what cost, by running the generated code.",
        "specs/auto.yaml --shape 4,2049,256",
        "specs/auto.yaml --shape 8,150,128,128 --axis 1 --trace timeline.json",
        "specs/auto.yaml --shape 1,131072 --shape 32,131072 --dtype bf16 --target ascend910b --json",
    )
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a YAML spec")
    parser.add_argument(
        "--shape", required=True, action="append", dest="shapes", metavar="SIZES", help="of any rank; repeatable"
    )
    parser.add_argument("--axis", type=int, metavar="N", help=_AXIS)
    parser.add_argument("--mask-shape", metavar="SIZES", help="default: that of x, with one head")
    parser.add_argument("--target", metavar="T", help=f"{_TARGETS}; default: the spec's first")
    parser.add_argument("--soc", metavar="NAME", help="take this SoC's cores, clock and L2, such as Ascend910B4")
    parser.add_argument(
        "--chunk", action="append", dest="chunks", metavar="SIZES", help="such as r=64,a0=32; repeat it to compare"
    )
    parser.add_argument("--dtype", metavar="D", help="a pair, such as bf16 or fp16_fp32; default: the spec's first")
    parser.add_argument("--sources", type=Path, metavar="DIR", help="explain this output folder, with its edits")
    parser.add_argument("--backward", action="store_true", help="the gradient's kernels, for a spec with autograd")
    parser.add_argument("--reduction", choices=("mean", "sum", "none"), help="of cross_entropy; default: mean")
    _add_scalars(parser, (scalar for scalar in KEYWORDS.values() if scalar.is_optional))
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write the predicted timeline, for Perfetto")
    parser.add_argument("--json", action="store_true", dest="as_json", help="print a line of JSON for each shape")
    return parser


def bench() -> ArgumentParser:
    parser = _parser(
        "bench",
        "On a real GPU or NPU: runs verify's cases, and then times each shape beside PyTorch's own op.",
        "specs/auto.yaml --report report.json",
        "specs/log_prob.yaml --target ascend910b --shape 4096,151936 --dtype bf16",
    )
    parser.add_argument("spec", type=Path, metavar="SPEC", help="a YAML spec")
    parser.add_argument("--target", metavar="T", help=f"{_TARGETS}; default: the spec's first whose device is here")
    parser.add_argument(
        "--shape", action="append", default=[], dest="shapes", metavar="SIZES", help="repeatable; default: typical ones"
    )
    parser.add_argument("--axis", type=int, metavar="N", help=_AXIS)
    parser.add_argument("--dtype", metavar="D", help="only this pair, such as bf16 or fp16_fp32")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write the results, chip and versions as JSON")
    return parser
