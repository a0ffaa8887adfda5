"""The Ascend C target, for every chip."""

from codegen.chips import Chip
from codegen.spec import AdjustSpec, Spec
from codegen.targets.ascend import adjust_res, entries, names, project, softmax
from codegen.targets.ascend.plan import Plan


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    return _kernels(spec, chip) | entries.generate(spec, chip) | project.generate(spec, chip)


def _kernels(spec: Spec, chip: Chip) -> dict[str, str]:
    if isinstance(spec, AdjustSpec):
        return adjust_res.generate(spec, chip)
    plans = (Plan(spec, chip, kernel.is_backward) for kernel in names.kernels(spec))
    return {path: text for plan in plans for path, text in softmax.generate(plan).items()}
