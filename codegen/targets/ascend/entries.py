"""The kernel entries: one for each dtype pair, with the op's operands as its parameters."""

from codegen.chips import Chip
from codegen.ops.table import kernel_pairs
from codegen.rendering import render
from codegen.spec import Spec
from codegen.targets.ascend import names
from codegen.targets.ascend.pairs import template_arguments


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    files = {}
    for kernel in names.kernels(spec):
        for pair in kernel_pairs(spec, kernel.is_backward):
            entry, types = names.entry(spec, pair, kernel.is_backward), template_arguments(spec, pair)
            context = {"chip": chip, "op": kernel.op, "kernel": kernel, "c_types": names.C_TYPES}
            files[f"{entry}.asc"] = render("ascend/entry.asc.j2", spec, entry=entry, types=types, **context)
    return files
