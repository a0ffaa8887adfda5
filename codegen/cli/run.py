"""The command `run`: from `.npy` files, through `codegen.run`, to a file."""

from argparse import Namespace

from codegen.arguments import npy
from codegen.arguments.files import check_can_write
from codegen.cli.specs import load_for_kernels
from codegen.errors import InputError
from codegen.execute.run import run
from codegen.ops import KEYWORDS, op_of
from codegen.spec import AdjustSpec


def command(arguments: Namespace) -> int:
    spec, x, output = load_for_kernels(arguments.spec), npy.load(arguments.input), arguments.output
    check_can_write(output, "--output")
    has_several = spec.is_fused and len(op_of(spec).results) > 1
    if has_several and output.suffix == ".npy":
        raise InputError(f"{output}: {spec.op} has several results, so --output must be an .npz file")
    options = {name: getattr(arguments, name) for name in ("axis", "dtype", "sources", *KEYWORDS)}
    options |= {name: npy.load(path) for name in ("index", "mask", "max") if (path := getattr(arguments, name))}
    result = run(spec, x, arguments.target, **options)
    if has_several:
        npy.save_several(output, result._asdict())
        first, last = result[0], result[-1]
        but = f", but {result._fields[0]} is {list(first.shape)}" * (first.shape != last.shape)
        print(f"{output}: {', '.join(result._fields)}, each {list(last.shape)} {last.dtype}{but}")
    elif isinstance(spec, AdjustSpec):
        res, matched = result
        npy.save(output, res)
        print(f"{output}: {list(res.shape)} {res.dtype}, matched: {str(matched).lower()}")
    else:
        npy.save(output, result)
        print(f"{output}: {list(result.shape)} {result.dtype}")
    return 0
