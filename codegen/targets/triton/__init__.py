"""The Triton target: one self-contained module for each spec."""

from codegen.chips import GPU_TILE_ELEMENTS
from codegen.ops import op_of
from codegen.ops.pytorch import Front
from codegen.rendering import render
from codegen.spec import AdjustSpec, Spec
from codegen.spec.model import distinct_name
from codegen.targets.triton.plan import Plan, chunk_length, literal

__all__ = ["chunk_length", "generate"]


def generate(spec: Spec) -> dict[str, str]:
    if isinstance(spec, AdjustSpec):
        text = render(
            "adjust_softmax_res/triton.py.j2",
            spec,
            on_npu=False,
            op=op_of(spec),
            op_name=distinct_name(spec),
            maxima={pair.max: spec.adjust.bits(pair.max) for pair in spec.dtypes},
            fills={pair.res: literal(spec.adjust.fill(pair.res)) for pair in spec.dtypes},
        )
    else:
        front = Front(spec)
        plan = Plan(spec, front)
        text = render("triton/module.py.j2", spec, on_npu=False, front=front, plan=plan, largest_tile=GPU_TILE_ELEMENTS)
    return {f"{spec.name}.py": text}
