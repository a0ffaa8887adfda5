"""The small kernels around cross_entropy's: the mean or the sum, its backward, and the widening of an int32 index."""

from codegen.rendering import render
from codegen.targets.ascend import names
from codegen.targets.ascend.plan import Plan

CHUNK_SLICES = 4096
MOST_ALONE = 4  # the chunks that one core adds up, with no second launch


def generate(plan: Plan) -> dict[str, str]:
    spec, chip, prefix = plan.spec, plan.chip, names.losses(plan.spec)
    context = {"plan": plan, "chip": chip, "losses": prefix, "chunk_slices": CHUNK_SLICES, "most_alone": MOST_ALONE}
    return {
        f"{chip.folder}/reduce_losses.h": render("ascend/losses/kernels.h.j2", spec, **context),
        f"{prefix}_reduce.asc": render("ascend/losses/entries.asc.j2", spec, **context),
    }
