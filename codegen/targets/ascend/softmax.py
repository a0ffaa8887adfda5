"""Decides what a softmax spec needs in Ascend C, and renders it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from codegen.chips import Chip
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.rendering import render
from codegen.spec import Pair, SoftmaxSpec
from codegen.targets.ascend import names
from codegen.targets.ascend.fields import tiling_fields


@dataclass(frozen=True)
class Schedule:
    algorithm: str  # names its template
    class_name: str
    header: str
    splits: bool = False  # keeps chunks in UB between its passes, and may share a tile between cores
    x_buffers: str = "DOUBLE_BUFFER"
    y_buffers: str = "DOUBLE_BUFFER"


@dataclass(frozen=True)
class Constant:
    """A float that may differ between dtypes: its value under some tests of the type, and otherwise."""

    name: str
    special: tuple[tuple[str, str], ...]
    default: str


def _constant(name: str, values: Mapping[DType, float]) -> Constant:
    *others, (_, default) = ((dtype, _literal(values[dtype])) for dtype in DType if dtype in values)
    tests = {DType.FP32: "IS_FLOAT", DType.FP16: "IS_HALF"}
    return Constant(name, tuple((tests[dtype], text) for dtype, text in others if text != default), default)


def _literal(value: float) -> str:
    if not math.isfinite(value):
        return {math.inf: "INF", -math.inf: "-INF"}.get(value, '__builtin_nanf("")')
    digits = next(count for count in range(5, 10) if DType.FP32.round(float(f"{value:.{count}g}")) == value)
    return "LOWEST" if value == DType.FP32.lowest else f"{float(f'{value:.{digits}g}')}f"


class Plan:
    """Which pieces a spec's kernels are made of. Templates test these and nothing finer."""

    ring = 6  # x buffers of auto's online kernel; with the partials' buffer, one short of the 8 that VECIN allows
    run_chunks = 64
    batch_lines = 64

    def __init__(self, spec: SoftmaxSpec) -> None:
        kernel = names.kernel(spec)
        self.namespace = names.namespace(spec)
        self.tiling_struct, self.tiling_function = kernel.tiling_struct, kernel.tiling_function
        self.fields = tiling_fields(spec)

        # The schedule.
        self.auto = spec.algorithm == "auto"
        self.online = self.auto or spec.algorithm == "online"
        self.recompute = spec.algorithm == "recompute"
        self.packs = self.auto or spec.algorithm == "full_load"  # full load, which may pack small tiles
        self.streams = self.online or self.recompute
        self.max_first = self.packs or self.recompute
        self.sums_in_runs = spec.sums_in_runs
        self.sums_in_batches = spec.shows_drift and (spec.chunk_r is None or spec.chunk_r > 2 * self.batch_lines)
        self.schedules = _schedules(spec, kernel)

        # The layout.
        self.has_a0 = self.folds = not spec.rows_only
        self.by_row = self.auto or spec.layout == "AR"
        self.by_column = self.has_a0 or self.packs
        self.kinds = ["Column"] * self.by_column + ["Row"] * self.by_row
        self.derives_fold = (spec.layout, spec.algorithm) == ("ARA", "online")  # CANN's tiling has no field for it
        self.searches = self.by_column
        self.unfolds = self.folds and self.max_first
        self.merges = self.sums_in_runs or (self.folds and self.online)

        # The op.
        self.keeps_exps = self.packs and op_of(spec).reuses_exps
        self.normalises = self.streams or not self.keeps_exps
        self.sum_forms = [False] * self.normalises + [True] * self.keeps_exps
        self.supported = supported_pairs(spec)
        self.output_bytes = _output_bytes(spec)
        if spec.adjust:
            maxima = {pair.input: spec.adjust.values(pair.input) for pair in spec.dtypes}
            count = max(map(len, maxima.values()))
            self.adjust_from = [
                _constant(
                    f"ADJUST_FROM_{index}" if count > 1 else "ADJUST_FROM",
                    {dtype: values[index % len(values)] for dtype, values in maxima.items()},
                )
                for index in range(count)
            ]
            self.adjust_to = _constant(
                "ADJUST_TO", {pair.output: spec.adjust.fill(pair.output) for pair in spec.dtypes}
            )


def _schedules(spec: SoftmaxSpec, kernel: names.Kernel) -> list[Schedule]:
    if spec.algorithm == "auto":
        return [
            Schedule("full_load", "SoftmaxV2AutoFullLoad", "softmax_v2_auto_full_load.h"),
            Schedule("online", "SoftmaxV2AutoOnline", "softmax_v2_auto_online.h", splits=True, x_buffers="X_BUFFERS"),
        ]
    buffers = "tiling->buffers" if spec.algorithm == "full_load" else "DOUBLE_BUFFER"
    return [Schedule(spec.algorithm, kernel.class_name, kernel.header, x_buffers=buffers, y_buffers=buffers)]


def supported_pairs(spec: SoftmaxSpec) -> list[Pair]:
    """The spec's own pairs, and any other for which the same code and tiling are right. The rest do not compile."""
    own = [(pair.input, pair.output) for pair in spec.dtypes]
    others = []
    if not spec.adjust:  # whose constants are rounded to the spec's types
        others += [(DType.FP16, DType.FP16), (DType.BF16, DType.BF16)]
        if spec.shows_drift:
            others += [(DType.FP32, DType.FP32)]
        if spec.shows_drift and (spec.layout, spec.algorithm) == ("ARA", "online"):  # which budgets for an fp32 y
            others += [(DType.FP16, DType.FP32), (DType.BF16, DType.FP32)]
    return [Pair.model_construct(input=x, output=y) for x, y in dict.fromkeys(own + others)]


def _output_bytes(spec: SoftmaxSpec) -> str:
    """One tiling serves both outputs of an input type, so it budgets for the wider."""
    match [pair.input.code for pair in spec.dtypes if pair.output is not pair.input]:
        case []:
            return "xBytes"
        case [code]:
            return f"shape.dtypeCode == {code} ? 4 : xBytes"
    return "4"


def generate(spec: SoftmaxSpec, chip: Chip) -> dict[str, str]:
    plan = Plan(spec)

    def file(template: str, **context: object) -> str:
        return render(
            f"ascend/{template}.j2", spec, plan=plan, op=op_of(spec), chip=chip, c_types=names.C_TYPES, **context
        )

    files = {
        "softmax_v2_tiling_data.h": file("tiling/data.h"),
        "softmax_v2_tiling.h": file("tiling/tiling.h"),
        f"{chip.folder}/softmax_v2_tiles.h": file("tiles.h"),
        f"{chip.folder}/softmax_v2_base.h": file("base.h"),
    }
    for schedule in plan.schedules:
        files[f"{chip.folder}/{schedule.header}"] = file(f"schedule/{schedule.algorithm}.h", schedule=schedule)
    return files
