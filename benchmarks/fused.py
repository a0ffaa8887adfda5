"""On Ascend: the predicted time of `log_prob` against that of a copy, and what the fused ops' options cost."""

from benchmarks.shapes import spec_named
from benchmarks.tables import Columns
from codegen.arguments.choose import named_pair
from codegen.arguments.keywords import checked_scalars
from codegen.arrays import Shape
from codegen.explain.measure import Meter
from codegen.machines import Machine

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


def log_prob(machine: Machine) -> Columns:
    spec = spec_named("log_prob")
    pair = named_pair(spec.dtypes, "bf16")
    rows: dict[str, list[str]] = {str(shape): [] for shape in SHAPES}
    for meter in (Meter(spec, machine.chip, backward=backward) for backward in (False, True)):
        for shape in SHAPES:
            time = meter.measure(pair, shape, machine).predicted_us
            rows[str(shape)] += [f"{time:.1f}", f"{time / meter.copy_us(pair, shape, machine):.2f}"]
    return Columns(["forward us", "/ copy", "backward us", "/ copy"], rows)


def options(machine: Machine) -> Columns:
    plain = spec_named("cross_entropy")
    with_keys = plain.model_copy(update={"softcap": True, "label_smoothing": True})
    pair, shapes = named_pair(plain.dtypes, "bf16"), SHAPES[::2] + SHAPES[5:6]
    calls = [checked_scalars(with_keys, given) for given in ({}, {"softcap": 30}, {"label_smoothing": 0.1})]
    ratios: dict[Shape, list[list[str]]] = {shape: [] for shape in shapes}
    for backward in (False, True):
        before, after = (Meter(spec, machine.chip, backward=backward) for spec in (plain, with_keys))
        for shape in shapes:
            usual = before.measure(pair, shape, machine).predicted_us
            times = (after.measure(pair, shape, machine, scalars=call).predicted_us for call in calls)
            ratios[shape].append([f"{time / usual:.2f}" for time in times])
    rows = {str(shape): [", ".join(cell) for cell in zip(*both, strict=True)] for shape, both in ratios.items()}
    return Columns(["unused", "softcap", "smoothing"], rows)


def invariance(machine: Machine) -> Columns:
    rows: dict[str, list[str]] = {str(shape): [] for shape in INVARIANT_SHAPES}
    for spec in (spec_named("auto"), spec_named("log_prob")):
        pair = named_pair(spec.dtypes, "bf16")
        meters = [Meter(each, machine.chip) for each in (spec, spec.model_copy(update={"batch_invariant": True}))]
        for shape in INVARIANT_SHAPES:
            usual, invariant = (meter.measure(pair, shape, machine).predicted_us for meter in meters)
            rows[str(shape)].append(f"{invariant / usual:.2f}")
    return Columns(["softmax", "log_prob"], rows)
