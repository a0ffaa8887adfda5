"""The kernel entries: one for each dtype pair, with the op's operands as its parameters."""

from codegen.chips import Chip
from codegen.ops import op_of
from codegen.rendering import render
from codegen.spec import Spec
from codegen.targets.ascend import names


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    context = {"chip": chip, "op": op_of(spec), "kernel": names.kernel(spec)}
    files = {}
    for pair in spec.dtypes:
        entry, types = names.entry(spec, pair), [names.C_TYPES[dtype] for _, dtype in pair]
        files[f"{entry}.asc"] = render("ascend/entry.asc.j2", spec, entry=entry, types=types, **context)
    return files
