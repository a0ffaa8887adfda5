"""The Ascend C target, for every chip."""

from codegen.chips import Chip
from codegen.spec import AdjustSpec, Spec
from codegen.targets.ascend import adjust_res, entries, project, softmax


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    kernel = adjust_res.generate(spec, chip) if isinstance(spec, AdjustSpec) else softmax.generate(spec, chip)
    return kernel | entries.generate(spec, chip) | project.generate(spec, chip)
