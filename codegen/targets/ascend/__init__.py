"""The Ascend C target, for every chip."""

from codegen.chips import Chip
from codegen.spec import AdjustSpec, Spec
from codegen.targets.ascend import adjust_res, project, softmax


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    kernel = adjust_res.generate(spec, chip) if isinstance(spec, AdjustSpec) else softmax.generate(spec, chip)
    return kernel | project.generate(spec, chip)
