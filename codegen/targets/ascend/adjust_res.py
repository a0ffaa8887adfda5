"""The standalone AdjustSoftMaxRes kernel in Ascend C."""

from codegen.chips import Chip
from codegen.dtypes import DType
from codegen.rendering import render
from codegen.spec import AdjustSpec
from codegen.targets.ascend import names


def generate(spec: AdjustSpec, chip: Chip) -> dict[str, str]:
    def pattern(bits: int, dtype: DType) -> str:
        return f"0x{bits:0{2 * dtype.size}X}"

    maxima = {pair.max: spec.adjust.bits(pair.max) for pair in spec.dtypes}
    context = {
        "plan": {"namespace": f"{names.namespace(spec)}_{chip.folder}"},
        "chip": chip,
        "flag_bytes": names.FLAG_BYTES,
        # Bit patterns, by the size of their type.
        "sources": [
            {dtype.size: pattern(bits[index % len(bits)], dtype) for dtype, bits in maxima.items()}
            for index in range(max(map(len, maxima.values())))
        ],
        "fill": {p.res.size: pattern(p.res.to_bits(spec.adjust.fill(p.res)), p.res) for p in spec.dtypes},
    }
    return {
        "softmax_v2_tiling_data.h": render("adjust_softmax_res/tiling_data.h.j2", spec, **context),
        "softmax_v2_tiling.h": render("adjust_softmax_res/tiling.h.j2", spec, **context),
        f"{chip.folder}/{names.kernel(spec).header}": render("adjust_softmax_res/kernel.h.j2", spec, **context),
    }
