"""Renders the kernel classes and the host tiling of one plan: a forward, or a backward."""

from codegen.dtypes import DType
from codegen.rendering import render
from codegen.spec import Pair
from codegen.targets.ascend import names
from codegen.targets.ascend.constants import adjust_constants
from codegen.targets.ascend.pairs import SAME_TYPE_OUT, inputs_with_two_outputs
from codegen.targets.ascend.plan import Plan


def supported_pairs(plan: Plan) -> list[Pair]:
    """The spec's own pairs, and any other for which the same code and tiling are right. The rest do not compile."""
    spec = plan.spec
    pairs = [(pair.input, pair.output) for pair in spec.dtypes]
    if not spec.adjust:  # whose constants are rounded to the spec's types
        pairs += [(DType.FP16, DType.FP16), (DType.BF16, DType.BF16)]
        if spec.shows_drift:
            pairs += [(DType.FP32, DType.FP32)]
        if spec.shows_drift and plan.follows_cann:  # which budgets for an fp32 y
            pairs += [(DType.FP16, DType.FP32), (DType.BF16, DType.FP32)]
    return [Pair.model_construct(input=x, output=y) for x, y in dict.fromkeys(pairs)]


def generate(plan: Plan) -> dict[str, str]:
    spec, chip, kernel = plan.spec, plan.chip, plan.kernel
    shared = {
        "plan": plan,
        "op": plan.op,
        "chip": chip,
        "kernel": kernel,
        "adjust": adjust_constants(spec),
        "c_types": names.C_TYPES,
        "type_of": names.C_TYPES | {"input": "T1", "output": "T2", "mask": "TM"},
    }

    def file(template: str, **context: object) -> str:
        return render(template, spec, **shared, **context)

    widened = [pair.input.code for pair in spec.dtypes if pair.output is not pair.input]
    same_type_out = SAME_TYPE_OUT if inputs_with_two_outputs(spec) else None
    scratch = [buffer for buffer in plan.buffers(plan.schedules[0]) if buffer.shared]
    tiling = "ascend/tiling/auto.h.j2" if plan.takes_any_shape else "ascend/tiling/named.h.j2"
    files = {
        "softmax_v2_tiling_data.h": file("ascend/tiling/data.h.j2"),
        "softmax_v2_tiling.h": file(tiling, widened=widened, same_type_out=same_type_out),
        f"{chip.folder}/softmax_v2_tiles.h": file("ascend/tiles/tiles.h.j2"),
        f"{chip.folder}/softmax_v2_base.h": file("ascend/base.h.j2", supported=supported_pairs(plan), scratch=scratch),
    }
    for schedule, own in zip(plan.schedules, kernel.classes, strict=True):
        files[f"{chip.folder}/{own.header}"] = file(
            f"ascend/schedules/{schedule.value}.h.j2",
            schedule=schedule,
            class_name=own.name,
            buffers=plan.buffers(schedule),
            in_teams=own.uses_workspace,
        )
    return {kernel.folder + path: text for path, text in files.items()}
