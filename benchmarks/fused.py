"""The fused ops on Ascend: their predicted time, against the vendor's measured time and against moving their bytes."""

from collections.abc import Iterable

from benchmarks import vendor
from benchmarks.backward import moving_us
from benchmarks.shapes import spec_named
from benchmarks.tables import markdown
from codegen.arguments.choose import named_pair
from codegen.arrays import Shape
from codegen.chips import CHIPS, Chip
from codegen.explain.constants import constants_of
from codegen.explain.measure import Meter
from codegen.ops.table import Operand, Per

# Two vocabularies, the last token of a few sequences, one long row, many short ones, and the classes of an image.
SHAPES = [
    Shape(4096, 151936, 1),
    Shape(4096, 50257, 1),
    Shape(8, 151936, 1),
    Shape(1, 4_000_000, 1),
    Shape(16384, 1000, 1),
    Shape(1_000_000, 2, 1),
    Shape(8, 21, 65536),
]
INVARIANT_SHAPES = [Shape(1, 151936, 1), Shape(8, 151936, 1), Shape(256, 151936, 1), Shape(4096, 4096, 1)]


def _predicted_us(meter: Meter, shape: Shape) -> float:
    return meter.measure(named_pair(meter.spec.dtypes, "bf16"), shape).predicted_us


def _bytes(meter: Meter, operands: Iterable[Operand], shape: Shape) -> int:
    pair = named_pair(meter.spec.dtypes, "bf16")
    return sum(shape.size // (shape.r if each.per is Per.SLICE else 1) * each.dtype(pair).size for each in operands)


def log_prob_table(chip: Chip) -> str:
    meters = [Meter(spec_named("log_prob"), chip, backward=backward) for backward in (False, True)]
    rows = []
    for shape in SHAPES:
        row = [str(shape)]
        for meter in meters:
            time = _predicted_us(meter, shape)
            op = meter.kernel.op
            least = moving_us(constants_of(chip), _bytes(meter, op.inputs, shape), _bytes(meter, op.outputs, shape))
            row += [f"{time:.1f}", f"{time / least:.2f}"]
        rows.append(row)
    return markdown(["bf16", "forward, us", "over moving its bytes", "backward, us", "the same"], rows)


def invariance_table(chip: Chip) -> str:
    columns = []
    for spec in (spec_named("auto"), spec_named("log_prob")):
        keys = {"dtypes": (named_pair(spec.dtypes, "bf16"),), "autograd": False, "torch_npu": False}
        usual, invariant = (Meter(spec.model_copy(update=keys | {"batch_invariant": it}), chip) for it in (False, True))
        times = [(_predicted_us(usual, shape), _predicted_us(invariant, shape)) for shape in INVARIANT_SHAPES]
        columns.append([f"{time:.1f} ({time / before:.2f} x)" for before, time in times])
    return markdown(["bf16", "softmax, us", "log_prob, us"], zip(INVARIANT_SHAPES, *columns, strict=True))


if __name__ == "__main__":
    for each in CHIPS.values():
        cross_entropy = vendor.table(vendor.predict(Meter(spec_named("cross_entropy"), each)))
        print(f"## {each.title}: cross_entropy\n\n{cross_entropy}\n", flush=True)
        print(f"## {each.title}: log_prob with entropy\n\n{log_prob_table(each)}\n", flush=True)
        print(f"## {each.title}: batch_invariant, and its cost\n\n{invariance_table(each)}\n", flush=True)
