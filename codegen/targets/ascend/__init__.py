"""The Ascend C target, for every chip."""

from codegen.chips import Chip
from codegen.spec import AdjustSpec, Spec
from codegen.targets.ascend import adjust_res, entries, names, package, project, softmax
from codegen.targets.ascend.backward import BackwardPlan
from codegen.targets.ascend.fused import MapPlan, ReducePlan
from codegen.targets.ascend.plan import Plan


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    kernels = _kernels(spec, chip) | entries.generate(spec, chip)
    return kernels | project.generate(spec, chip) | (package.generate(spec, chip, kernels) if spec.torch_npu else {})


def _kernels(spec: Spec, chip: Chip) -> dict[str, str]:
    if isinstance(spec, AdjustSpec):
        return adjust_res.generate(spec, chip)
    forward, backward = (ReducePlan, MapPlan) if spec.is_fused else (Plan, BackwardPlan)
    plans = ((backward if kernel.is_backward else forward)(spec, chip) for kernel in names.kernels(spec))
    return {path: text for plan in plans for path, text in softmax.generate(plan).items()}
