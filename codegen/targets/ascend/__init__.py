"""The Ascend C target, for every chip."""

from codegen.chips import Chip
from codegen.spec import AdjustSpec, SoftmaxSpec, Spec
from codegen.targets.ascend import aclnn, adjust_res, entries, kernels, losses, names, package, project
from codegen.targets.ascend.backward import BackwardPlan
from codegen.targets.ascend.fused import MapPlan, ReducePlan
from codegen.targets.ascend.masks import MaskedBackwardPlan, MaskedPlan
from codegen.targets.ascend.plan import Plan
from codegen.targets.ascend.softmax import ForwardPlan


def generate(spec: Spec, chip: Chip) -> dict[str, str]:
    sources = _kernels(spec, chip) | entries.generate(spec, chip)
    files = sources | project.generate(spec, chip) | (package.generate(spec, chip, sources) if spec.torch_npu else {})
    return files | (aclnn.generate(spec, chip) if isinstance(spec, SoftmaxSpec) and spec.aclnn else {})


def _plan(spec: SoftmaxSpec, chip: Chip, backward: bool) -> Plan:
    if spec.is_fused:
        return (MapPlan if backward else ReducePlan)(spec, chip)
    if backward:
        return (MaskedBackwardPlan if spec.drops_elements else BackwardPlan)(spec, chip)
    return (MaskedPlan if spec.hides_elements else ForwardPlan)(spec, chip)


def _kernels(spec: Spec, chip: Chip) -> dict[str, str]:
    if isinstance(spec, AdjustSpec):
        return adjust_res.generate(spec, chip)
    plans = [_plan(spec, chip, kernel.is_backward) for kernel in names.kernels(spec)]
    files = {path: text for plan in plans for path, text in kernels.generate(plan).items()}
    return files | (losses.generate(plans[0]) if names.losses(spec) else {})
