"""The inputs that `verify` runs for the fused ops: softmax's, with indices, and values that broke other kernels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from codegen.arrays import Array, Arrays, Shape, rounded
from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.bounds import largest
from codegen.ops.fused import IGNORE_INDEX
from codegen.ops.log_prob.gradient import gradient_names
from codegen.ops.parts import Case, Steps
from codegen.ops.softmax import cases as softmax
from codegen.ops.softmax.cases import INF, NAN, gradient_shapes, steps
from codegen.ops.softmax.options import scaled
from codegen.spec import Pair, SoftmaxSpec

__all__ = ["gradient_shapes", "hard", "sample", "sized", "steps", "typical_shapes", "varied"]
IGNORED = int(IGNORE_INDEX.default)


def _with_index(spec: SoftmaxSpec, inputs: Arrays, index: ArrayLike | None = None, ignored: int = IGNORED) -> Arrays:
    """By default, the first and the last class come up more often than by chance."""
    if not op_of(spec).takes("index"):
        return inputs
    random, (a1, r, a0) = np.random.default_rng(inputs["x"].shape), inputs["x"].shape
    if index is None:
        index = np.clip(random.integers(-(r // 6), r + r // 6 + 1, (a1, a0)), 0, r - 1) if r else [ignored] * a1 * a0
    return inputs | {"index": np.asarray(index, np.int64).reshape(a1, a0), "ignore_index": np.asarray(ignored)}


def _outside(r: int) -> list[int]:
    """Some of them are a class, or the ignored index, in their low 32 bits."""
    return [r, -1, 2**32, 2**32 + IGNORED, 2**32 + r - 1, -(2**32), 2**31, -(2**63), 2**63 - 1]


def _options(spec: SoftmaxSpec, **values: float) -> Arrays:
    """Those of the values that the spec takes. An option of 0 is left out."""
    return {name: np.asarray(value, np.float32) for name, value in values.items() if value and op_of(spec).takes(name)}


def sample(spec: SoftmaxSpec, pair: Pair, shape: Shape) -> Arrays:
    return _with_index(spec, softmax.sample(spec, pair, shape)) | _options(spec, softcap=5, label_smoothing=0.2)


def _with_seeded_options(spec: SoftmaxSpec, inputs: Arrays, number: int) -> Arrays:
    """A capped value is rounded to fp32, so the bounds hold only while the scale times that stays moderate."""
    random = np.random.default_rng([number, *inputs["x"].shape])
    return inputs | _options(
        spec, softcap=random.choice([0, 0, 0.5, 5, 30]), label_smoothing=random.choice([0, 0.1, 0.1, 1])
    )


def varied(spec: SoftmaxSpec, pair: Pair, shape: Shape, sizes: Sequence[int] = ()) -> Iterator[Arrays]:
    """The last has bad indices and ignored slices, alone and in runs. Sometimes the ignored index is a class."""
    *plain, last = (
        _with_seeded_options(spec, _with_index(spec, inputs), number)
        for number, inputs in enumerate(softmax.varied(spec, pair, shape))
    )
    yield from plain
    if "index" in last:
        random, index = np.random.default_rng(shape), last["index"].reshape(-1)
        ignored, kinds = int(random.choice([IGNORED, IGNORED, shape.r // 2, 2**40])), random.random(index.size)
        index[kinds < 0.1] = random.choice(_outside(shape.r), np.count_nonzero(kinds < 0.1))
        index[kinds > 0.9] = ignored
        for first in (0, *random.integers(index.size, size=2), index.size - index.size // 5):
            index[first : first + random.integers(index.size // 4 + 2) * random.integers(2)] = ignored
        last = _with_index(spec, last, index, ignored)
    yield last


def _indexed(spec: SoftmaxSpec, case: Case) -> Case:
    return Case(case.name, case.shape, lambda: _with_index(spec, case.inputs()))


def _seeded(spec: SoftmaxSpec, case: Case, number: int) -> Case:
    return Case(case.name, case.shape, lambda: _with_seeded_options(spec, case.inputs(), number))


def _with_options(spec: SoftmaxSpec, case: Case, **values: float) -> Case:
    name = ", ".join([case.name, *(f"{option} {value:g}" for option, value in values.items())])
    return Case(name, case.shape, lambda: case.inputs() | _options(spec, **values))


def sized(spec: SoftmaxSpec, pair: Pair, steps: Steps) -> Iterator[Case]:
    for number, case in enumerate(softmax.sized(spec, pair, steps)):
        yield _seeded(spec, _indexed(spec, case), number)
    for name, shape in {"a vocabulary": Shape(3, 50257, 1), "rows of 2": Shape(40000, 2, 1)}.items():
        yield Case(name, shape, partial(sample, spec, pair, shape))


def _hard_slices(spec: SoftmaxSpec, pair: Pair) -> Iterator[tuple[str, object, list[int]]]:
    """Each is a few slices along R, and their indices."""
    huge, noise = min(1e8, largest(pair.input)), softmax.noise
    yield "an infinite max", [[-INF, -INF, -INF], [INF, INF, 0], [0, 1, 2]], [0, 2, 1]
    for length in (6, 30000):
        yield f"two empty parts, R = {length}", [np.repeat([-INF, -INF, 0], length // 3)], [length - 1]
    yield "entropy meets -inf", [[0, 1, -INF]] * 2, [1, 2]
    yield "a huge max rounds the sum away", [[huge, huge], [-huge, -huge]], [0, 1]
    if not op_of(spec).takes("index"):
        return
    for length in (3, 9001):
        bad = [0, *_outside(length), length - 1]
        yield f"indices outside R = {length}", noise(len(bad), length), bad
        yield f"all ignored, R = {length}", noise(2, length), [IGNORED] * 2
        index = [IGNORED, IGNORED, 1, IGNORED, 2, IGNORED]
        yield f"NaN where ignored, R = {length}", _spoilt(noise(len(index), length), index), index


def _spoilt(slices: Array, index: list[int]) -> Array:
    return np.where(np.equal(index, IGNORED)[:, None], np.resize([NAN, INF, -INF], len(index))[:, None], slices)


def _with_gradients(
    spec: SoftmaxSpec, pair: Pair, name: str, rows: Sequence[tuple[ArrayLike, int, Sequence[float]]], scale: float = 1
) -> Iterator[Case]:
    """Each row is a slice, its index, and the gradient that arrives for each result."""
    slices, index, gradients = zip(*rows, strict=True)
    for case in softmax.laid_out(spec, name, rounded(np.array(slices, np.float64), pair.input), scaled(spec, scale)):
        arriving = rounded(np.transpose(gradients), DType.FP32).reshape(-1, case.shape.a1, case.shape.a0)
        inputs = _with_index(spec, case.inputs(), index) | dict(zip(gradient_names(spec), arriving, strict=True))
        yield Case(case.name, case.shape, inputs.copy)


def _hard_gradients(spec: SoftmaxSpec, pair: Pair) -> Iterator[Case]:
    count, huge = len(gradient_names(spec)), largest(pair.input)
    # Only zeros, and then each result alone. Two that cancel are not zeros.
    arriving = [[-0.0] * count, *(1.5 * np.eye(count)).tolist(), [2, -2, 0][:count], [2, 2, 0][:count]]
    for length in (3, 2100):
        plain, peak = softmax.noise(length), np.r_[0, [-INF] * (length - 1)]
        spoilt = [np.r_[plain[1:], NAN], np.r_[INF, plain[1:]], np.full(length, -INF)]
        kinds = {"no finite sum": [(values, 1) for values in spoilt]}
        if op_of(spec).takes("index"):
            kinds["bad indices"] = [(plain, length), (peak, -1), (plain, 0)]
        for kind, slices in kinds.items():
            rows = [(*each, gradients) for each, gradients in product(slices, arriving)]
            yield from _with_gradients(spec, pair, f"{kind}, used or not, R = {length}", rows)
    rows = [([0, 0.5, -9], 1, [sign * 1e6, sign * 3e6, 0][:count]) for sign in (1, -1)]
    yield from _with_gradients(spec, pair, "a gradient beyond fp16", rows)
    if spec.scale:
        rows = [([huge, -huge], index, [1e3] * count) for index in (0, 1)]
        yield from _with_gradients(spec, pair, "the least scale on the widest values", rows, 1e-36)


def _capped(spec: SoftmaxSpec, pair: Pair) -> Iterator[Case]:
    """Each cap meets values on both sides of every change of formula, up to where its derivative underflows."""
    sizes = np.r_[0, np.geomspace(1e-6, 50, 400), np.linspace(0.5, 0.6, 50)]
    ratios, huge = np.r_[sizes, -sizes], largest(pair.input)
    kinds = {cap: [ratios * cap, -np.abs(ratios) * cap - cap] for cap in (0.01, 1, 50)}
    kinds |= {cap: [softmax.noise(ratios.size)] for cap in (1e-36, 1e4, 1e36)}
    kinds[30] = [np.resize(values, ratios.size) for values in ([INF, -INF, 1], [huge, -huge, 0], [-INF, 2])]
    for cap, slices in kinds.items():
        rows = [(values, index, [1.5] * len(gradient_names(spec))) for values in slices for index in (0, 1, 420)]
        for case in _with_gradients(spec, pair, "the range of tanh", rows):
            yield _with_options(spec, case, softcap=cap)


def _smoothed(spec: SoftmaxSpec, pair: Pair) -> Iterator[Case]:
    """A plain sum of x would lose its digits at a high level, and overflow on masked classes."""
    for length in (5, 70001):
        plain, lowest = softmax.noise(length), -largest(pair.input)
        slices = [
            plain + 3e4,
            np.r_[1, [lowest] * (length - 1)],
            np.r_[plain[1:], -INF],
            np.r_[0, [-0.7] * (length - 1)],
        ]
        for case in _with_gradients(spec, pair, f"the mean of x, R = {length}", [(each, 0, [1.5]) for each in slices]):
            yield from (_with_options(spec, case, label_smoothing=share) for share in (0.1, 1))


def hard(spec: SoftmaxSpec, pair: Pair, steps: Steps) -> Iterator[Case]:
    yield from (_indexed(spec, case) for case in softmax.hard(spec, pair, steps))
    own = list(_hard_gradients(spec, pair))
    for name, slices, index in _hard_slices(spec, pair):
        for case in softmax.laid_out(spec, name, rounded(np.array(slices, np.float64), pair.input), {}):
            own.append(Case(case.name, case.shape, partial(_with_index, spec, case.inputs(), index)))
    yield from own
    if spec.softcap:
        yield from (_with_options(spec, case, softcap=30) for case in own)
        yield from _capped(spec, pair)
    if spec.label_smoothing:
        yield from (_with_options(spec, case, label_smoothing=0.5) for case in own)
        yield from _smoothed(spec, pair)


def typical_shapes(spec: SoftmaxSpec) -> list[Shape]:
    return [Shape(4096, 151936, 1), Shape(32, 150, 1024), Shape(1, 131072, 64)]
