"""Finds small launches that, between them, take every path through a kernel.

Which shape takes which path is the tiling's choice, and a user may have edited it. So we ask it about thousands of
seeded shapes and platforms, describe each answer by a list of facts, and keep the cheapest launches that show each
fact, and then each pair of facts.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, islice, product

import numpy as np

from codegen.arrays import Array, Shape
from codegen.execute import children
from codegen.execute.ascend import AscendProgram, Launch, Platform
from codegen.ops.parts import AnyPair, calls_of

ROUNDS = 4  # of asking about the neighbours of the rarest answers
MOST_ELEMENTS = 2**20
LEAST_UB = 1024
CAUSAL_KEYS = 384  # a kernel reads at least 256 of them, and may skip the other 128

# A count starts a new class at each of these: none, one, two, a few, past a block, exactly 64, and then past a
# vector, two vectors, the repeats of one instruction, and the runs of one copy.
_CLASSES = (1, 2, 3, 9, 64, 65, 129, 256, 4096)
_ROUGH_CLASSES = (1, 2, 3, 65)

# How much of the budget of work may be gone after each of the tiers of features.
_SHARES = (0.6, 0.75, 0.88, 1)

# Each is a whole, and the pieces that a kernel cuts it into. The names are tiling fields, or those of `_quantities`.
_CUTS = (
    ("totalTiles", "tilesPerCore"),
    ("tilesPerCore", "tilesPerGroup"),
    ("a0", "tileA0Len"),
    ("r", "partRLen"),
    ("part", "chunk"),
    ("chunk", "rowsPerLine"),
    ("lanes", "vector"),
    ("tilesPerGroup", "vector"),
    ("chunks", "xBuffers"),
    ("a0", "block"),
    ("totalRows", "rowsPerCore"),
)


@dataclass(frozen=True)
class Trial:
    shape: Shape
    platform: Platform
    launch: Launch
    changes: Mapping[str, int] | None = None  # to the fields of the tiling

    @cached_property
    def work(self) -> int:
        """About how long the model takes, in elements. A launch, a core and a copy each cost as much as many."""
        field, (a1, r, _) = self.launch.tiling.get, self.shape
        chunks = -(-r // max(field("rChunkFactor", r), 1))
        copies = abs(field("totalTiles", a1)) * chunks // max(field("tilesPerGroup", 1), 1)
        return self.shape.size + 12_000 + 1000 * self.launch.cores + 100 * copies


def candidates(program: AscendProgram, pair: AnyPair, count: int) -> list[Trial]:
    """About twice `count` seeded shapes and platforms, with the tiling's answers, including its refusals."""
    random, chip, calls = np.random.default_rng(0), program.chip, calls_of(program.spec)

    def spread(least: float, most: float | Array) -> Array:
        return np.asarray(np.exp(random.uniform(np.log(least), np.log(most), count)))

    def sometimes(share: float, values: Array | int, otherwise: Array) -> Array:
        return np.where(random.random(count) < share, values, otherwise)

    def size(values: Array) -> Array:
        step = 2 ** random.integers(3, 8, count)
        aligned = np.where(values > step, values // step * step, values)
        return np.maximum(sometimes(0.25, aligned, values), 1).astype(int)

    elements = sometimes(0.5, spread(2**13, MOST_ELEMENTS), spread(16, 2**16))
    takes_columns = calls.nearest_shape(program.spec, Shape(1, 1, 2)).a0 > 1
    a0 = size(sometimes(0.3 if takes_columns else 1, 1, spread(2, np.minimum(elements, 2**14))))
    a1 = size(sometimes(0.5, spread(1, np.clip(elements / a0, 1, 12)), spread(1, np.maximum(elements / a0, 1))))
    r = size(elements / a0 / a1)
    ub_sizes = sometimes(0.4, chip.ub_size, spread(LEAST_UB, chip.ub_size)).astype(int)
    cores = random.choice([1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 9, 12, 20, chip.cores], count)
    jobs = [
        (calls.nearest_shape(program.spec, Shape(*shape)), Platform(ub_size, blocks, other_reading=index % 2 == 1))
        for index, (*shape, ub_size, blocks) in enumerate(np.c_[a1, r, a0, ub_sizes, cores].tolist())
    ]
    # Chance seldom gives slabs of a few wide rows, of which UB holds just a few.
    wide = product((20, 45), (2, 3), range(528, 2200, 112) if takes_columns else ())
    asked = trials(program, pair, jobs + [(Shape(*shape), Platform(chip.ub_size, 1)) for shape in wide])
    for _ in range(ROUNDS):
        if taken := [trial for trial in asked if trial.launch.cores]:
            asked += trials(program, pair, list(_neighbours(program, taken, random, count // 3)))
    return asked


def _neighbours(
    program: AscendProgram, taken: Sequence[Trial], random: np.random.Generator, count: int
) -> Iterator[tuple[Shape, Platform]]:
    """A path that few launches take often has a rarer one beside it, such as a team that is two tiles short."""
    features, chip, calls = next(islice(_tiers(taken), 2, None)), program.chip, calls_of(program.spec)
    rarity = (1 / np.bincount(features.ravel())[features]).max(axis=1)
    for values in _quantities(taken).values():  # and a limit is passed, if at all, near the largest values so far
        rarity[np.argsort(values, kind="stable")[-4:]] += 1
    parents = [taken[index] for index in random.choice(len(taken), count, p=rarity / rarity.sum())]
    sizes = np.array([[*trial.shape, trial.platform.ub_size, trial.platform.cores] for trial in parents])
    factors = np.exp(random.normal(scale=0.7, size=sizes.shape) * (random.random(sizes.shape) < 0.4))
    sizes = np.clip(np.rint(sizes * factors), 1, [*[MOST_ELEMENTS] * 3, chip.ub_size, chip.cores]).astype(int)
    for parent, (a1, r, a0, ub_size, cores) in zip(parents, sizes.tolist(), strict=True):
        if a1 * r * a0 <= MOST_ELEMENTS:
            platform = Platform(ub_size, cores, other_reading=not parent.platform.other_reading)
            yield calls.nearest_shape(program.spec, Shape(a1, r, a0)), platform


def trials(program: AscendProgram, pair: AnyPair, jobs: Sequence[tuple[Shape, Platform]]) -> list[Trial]:
    launches = program.tile([(shape, program.dtype_code(pair), platform) for shape, platform in jobs])
    return [Trial(*job, launch) for job, launch in zip(jobs, launches, strict=True)]


def _quantities(taken: Sequence[Trial]) -> dict[str, Array]:
    """The shape, every field of the tiling, and the lengths that kernels work out from those."""
    names = [*Shape._fields, *taken[0].launch.tiling]
    found = dict(zip(names, np.array([[*t.shape, *t.launch.tiling.values()] for t in taken]).T, strict=True))
    one = np.ones(len(taken), int)
    found["part"] = found.get("partRLen", found["r"])
    found["chunk"] = found.get("rChunkFactor", found["part"])
    found["chunks"] = -(-found["part"] // np.maximum(found["chunk"], 1))
    found["width"] = found.get("tileA0Len", one) * found.get("rowsPerLine", one)
    found["lanes"] = found["width"] * np.where(found.get("packed", 0), found.get("tilesPerGroup", one), 1)
    found["rows"] = found["chunk"] * found.get("tilesPerGroup", one)
    lines = -(-found["chunk"] // np.maximum(found.get("rowsPerLine", one), 1))
    # In blocks, where the instructions of A2 repeat from one tile of a group to the next.
    found["stride"] = np.where(found.get("tilesPerGroup", one) > lines, lines * found["width"] // 8, 0)
    found["team"] = found.get("parts", one) * found.get("tileA0Len", one)
    return found | {"vector": 64 * one, "block": 16 * one}


def _facts(found: Mapping[str, Array]) -> Iterator[Array]:
    yield from found.values()
    for whole, piece in _CUTS:
        if whole in found and piece in found:
            whole_pieces, rest = np.divmod(found[whole], np.maximum(found[piece], 1))
            yield whole_pieces + (rest > 0)
            yield np.sign(rest) * (1 + np.sign(whole_pieces))  # no short piece, only a short one, or one after others
            yield np.minimum(-found[whole] % np.maximum(found[piece], 1), 2)  # by how much it is short


def _kinds(columns: Sequence[Array], count: int) -> Array:
    """A number for each combination of yes and no."""
    bits = sum((column.astype(bool) << index for index, column in enumerate(columns)), np.zeros(count, int))
    return np.unique(bits, return_inverse=True)[1]


def _features(kinds: Array, columns: Sequence[Array]) -> Array:
    """For each trial, a number for each column that stands for its value in that kind of trial."""
    values = np.stack(columns, axis=1)
    return np.asarray((kinds[:, None] * len(columns) + np.arange(len(columns))) * (values.max() + 1) + values)


def _tiers(taken: Sequence[Trial]) -> Iterator[Array]:
    """What to cover, with the most important first."""
    found = _quantities(taken)
    facts = [fact for fact in _facts(found) if fact.min() < fact.max()]
    switches = [values for values in found.values() if values.max() <= 1]
    teams = [found["parts"] > 1] if "parts" in found else []
    layouts = [found["a0"] > 1, found["width"] > found.get("tileA0Len", 1)]
    schedules, variants = _kinds(switches, len(taken)), _kinds(switches + teams + layouts, len(taken))
    fine = [np.digitize(fact, _CLASSES) for fact in facts] or [schedules]
    rough = [np.digitize(fact, _ROUGH_CLASSES) for fact in facts] or [schedules]
    yield _features(_kinds(switches + teams, len(taken)), rough)
    yield _features(schedules, fine)
    yield _features(variants, fine)
    distinct = {classes.tobytes(): classes for classes in rough}.values()
    pairs = [first * (len(_ROUGH_CLASSES) + 1) + second for first, second in combinations(distinct, 2)]
    yield _features(schedules, pairs or rough)


def choose(taken: Sequence[Trial], whole_budget: int) -> list[Trial]:
    """Greedy set cover, by new features for each unit of work, until the budget of work is spent."""
    work, chosen = [trial.work for trial in taken], list[int]()
    for features, share in zip(_tiers(taken), _SHARES, strict=True):
        budget = share * whole_budget - sum(work[index] for index in chosen)
        missing = np.ones(features.max() + 1, bool)
        missing[features[chosen]] = False
        queue = sorted((-int(gain) / work[index], index) for index, gain in enumerate(missing[features].sum(axis=1)))
        while queue:
            children.check_stopped()
            _, index = heapq.heappop(queue)
            gain = np.count_nonzero(missing[features[index]]) if work[index] <= budget else 0
            if gain and queue and -gain / work[index] > queue[0][0]:  # it has lost its lead since it was queued
                heapq.heappush(queue, (-gain / work[index], index))
            elif gain:
                chosen.append(index)
                missing[features[index]] = False
                budget -= work[index]
    return [taken[index] for index in chosen]


def with_a_short_team(taken: Sequence[Trial]) -> list[Trial]:
    """Two teams, of which one has three rounds or more and the other a single one. A tiling chooses that only for
    large tensors, so these are small ones with their tiles dealt out anew."""
    cheapest: dict[bool, Trial] = {}
    for trial in sorted(taken, key=lambda trial: trial.work):
        tiling = trial.launch.tiling
        if 1 < tiling.get("parts", 1) < trial.launch.cores and tiling.get("totalTiles", 0) > 3:
            changes = {"tilesPerCore": tiling["totalTiles"] - 1, "usedCoreNums": 2 * tiling["parts"]}
            cheapest.setdefault(trial.shape.a0 > 1, replace(trial, changes=changes))
    return list(cheapest.values())


def _cheapest(trials: Iterable[Trial]) -> list[Trial]:
    """The one with the least work, or none if there is none."""
    return heapq.nsmallest(1, trials, key=lambda trial: trial.work)


def with_a_spare_core(taken: Sequence[Trial]) -> list[Trial]:
    """A caller of a named online or recompute kernel may launch more cores than its tiling uses."""
    found = [t for t in taken if "rChunkTotalLoop" in t.launch.tiling and t.launch.cores < t.platform.cores]
    return [replace(t, changes={"launched": t.platform.cores}) for t in _cheapest(found)]


def bypassing_l2(taken: Sequence[Trial]) -> list[Trial]:
    """A tiling asks for that only within a range of large sizes, so these are small ones with the switch set."""
    cheapest: dict[object, Trial] = {}
    for trial in sorted(taken, key=lambda trial: trial.work):
        if "bypassL2" in trial.launch.tiling:
            cheapest.setdefault(trial.launch.tiling.get("fullLoad"), replace(trial, changes={"bypassL2": 1}))
    return list(cheapest.values())


def with_long_padded_tiles(taken: Sequence[Trial]) -> list[Trial]:
    """A group whose tiles each end in a short line, and lie further apart than an instruction of A2 can repeat."""

    def is_one(field: Mapping[str, int]) -> bool:
        rows, line = field.get("rChunkFactor", 0), max(field.get("rowsPerLine", 64), 1)  # a line of [A, R] is a vector
        return field.get("tilesPerGroup", 1) > 1 and rows % line > 0 and rows * field.get("tileA0Len", 1) > 2048

    return _cheapest(trial for trial in taken if is_one(trial.launch.tiling))


def with_long_unpadded_rows(taken: Sequence[Trial]) -> list[Trial]:
    """Rows of several lines, which start at every place in a block. A tiling leaves those unpadded only in a large
    tensor, so this is a small one with the switch set."""

    def is_one(trial: Trial) -> bool:
        field, (_, r, a0) = trial.launch.tiling, trial.shape
        is_grouped = "unpadded" in field and field["tilesPerGroup"] > 8 and not field["packed"]
        return is_grouped and a0 == 1 and r in range(65, 256, 2)

    return [replace(trial, changes={"unpadded": 1}) for trial in _cheapest(filter(is_one, taken))]


def with_a_cut_group(taken: Sequence[Trial]) -> list[Trial]:
    """Groups of rows that each take several chunks, with a short last group."""

    def is_one(trial: Trial) -> bool:
        field, (_, r, a0) = trial.launch.tiling.get, trial.shape
        return a0 == 1 and field("rChunkFactor", r) < r and field("tilesPerCore", 0) % field("tilesPerGroup", 1) > 0

    return _cheapest(filter(is_one, taken))


def with_several_hidden_chunks(program: AscendProgram, pair: AnyPair) -> list[Trial]:
    """One square head, on so little UB that the keys which its first queries do not see are more than a chunk."""
    square = Shape(CAUSAL_KEYS, CAUSAL_KEYS, 1)
    asked = trials(program, pair, [(square, Platform(size, 3)) for size in range(LEAST_UB, 2**15, 256)])
    return [trial for trial in asked if trial.launch.cores and trial.launch.tiling.get("rChunkFactor", 0) < 128][:1]


def with_the_longest_r(program: AscendProgram, pair: AnyPair) -> list[Trial]:
    """Only the longest slices that a full load holds take the narrowest lines, and so several batches of them."""
    nearest = partial(calls_of(program.spec).nearest_shape, program.spec)

    def longest(lengths: range) -> list[Trial]:
        jobs = [(nearest(Shape(2, r, 3)), Platform.of(program.chip)) for r in lengths]
        return [trial for trial in trials(program, pair, jobs) if trial.launch.cores][-1:]

    roughly = longest(range(1, 2**15, 128))
    return roughly and longest(range(roughly[0].shape.r, roughly[0].shape.r + 128))


def tightened(program: AscendProgram, pair: AnyPair, chosen: Sequence[Trial]) -> list[Trial]:
    """Each with the least UB on which it keeps its tiling, so that any buffer left out of the budget overflows."""
    best, too_small = list(chosen), [0] * len(chosen)
    for _ in range(program.chip.ub_size.bit_length()):
        middles = [(low + trial.platform.ub_size + 1) // 2 for low, trial in zip(too_small, best, strict=True)]
        jobs = [(t.shape, replace(t.platform, ub_size=middle)) for t, middle in zip(best, middles, strict=True)]
        for index, trial in enumerate(trials(program, pair, jobs)):
            if trial.launch == best[index].launch:
                best[index] = trial
            else:
                too_small[index] = middles[index]
    return best
