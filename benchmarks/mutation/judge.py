"""Picks a seeded sample of the mutants of `specs/auto.yaml`, and runs the checks of `verify` on each."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Literal, NamedTuple

import codegen
from benchmarks.mutation.harmless import harmless_for
from benchmarks.mutation.mutants import Mutant, mutants_of
from codegen.chips import CHIPS
from codegen.errors import KernelFault, Refused
from codegen.execute.ascend import AscendProgram
from codegen.execute.cache import kept
from codegen.execute.choose import named_pair
from codegen.execute.triton import TritonProgram
from codegen.generation import generate_target
from codegen.verify import ascend, launcher, triton
from codegen.verify.checks import Check

SPEC = codegen.load_spec(Path(__file__).parents[2] / "specs" / "auto.yaml")
PAIRS = ("fp16", "fp32", "bf16_fp32")  # one at a time, since most mutants fail with the first
TURNS = ("kernel", "tiling", "kernel", "kernel", "launcher", "kernel", "tiling", "kernel", "kernel", "kernel")
NOT_COMPILED = re.compile("does-not-compile|NameError|UnboundLocalError")  # Python finds those only when it runs
SMALL = 100_000  # the work of a named case that is run before the others are even chosen
BRIEF_TRITON = 8192  # the work of a forward check of one view, with small tiles too


class Verdict(NamedTuple):
    outcome: Literal["caught", "harmless", "survived", "does not compile"]
    why: str = ""


@cache
def sources(target: str) -> dict[str, str]:
    return generate_target(SPEC, target)


def part_of(file: str) -> str | None:
    """The entries differ only in their types, so one stands for all. `verify` builds neither demo nor package."""
    if file.startswith("pytorch/"):
        return None
    if file.startswith("host/"):
        return "launcher" if file.endswith("launch.asc") else None
    if file.endswith((".h", ".py", f"{SPEC.name}_{PAIRS[0]}.asc")):
        return "tiling" if "tiling" in file else "kernel"
    return None


def population(target: str) -> list[Mutant]:
    return [mutant for file, text in sources(target).items() if part_of(file) for mutant in mutants_of(file, text)]


def sample(target: str, seed: int) -> Iterator[Mutant]:
    """All mutants in a seeded order, in which the kernel, the tiling and the launcher take turns."""
    parts: dict[str | None, list[Mutant]] = {}
    for mutant in sorted(population(target), key=lambda mutant: mutant.rank(f"{target} {seed}")):
        parts.setdefault(part_of(mutant.file), []).append(mutant)
    for part in cycle(TURNS):
        if not any(parts.values()):
            return
        if parts.get(part):
            yield parts[part].pop(0)


def judge(target: str, mutant: Mutant) -> Verdict:
    """A mutant that is listed as harmless is still run, but with one pair and fewer launches."""
    files = mutant.applied(sources(target))
    reason = next((entry.reason for entry in harmless_for(target) if entry.covers(mutant)), None)
    if mutant.file.endswith(".py"):
        try:
            compile(files[mutant.file], mutant.file, "exec")
        except SyntaxError:
            return Verdict("does not compile")
    pairs = [None] if part_of(mutant.file) == "launcher" else PAIRS[:1] if reason else PAIRS
    for pair in pairs:
        if finding := _remembered_finding(target, files, pair, brief=bool(reason)):
            return Verdict("does not compile" if NOT_COMPILED.search(finding) else "caught", finding)
    return Verdict("harmless", reason) if reason else Verdict("survived")


def fault_without_a_mutant(target: str) -> str:
    """If the source fails as it is, every mutant would count as caught."""
    pairs = [*PAIRS, None] if target in CHIPS else PAIRS
    return next(filter(None, (_remembered_finding(target, sources(target), pair) for pair in pairs)), "")


@cache
def _checks_digest() -> str:
    folders = [Path(codegen.__file__).parent / name for name in ("verify", "ops", "execute", "model/include")]
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".h"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in [*paths, Path(__file__)])).hexdigest()


def _remembered_finding(target: str, files: Mapping[str, str], pair: str | None, brief: bool = False) -> str:
    key = repr((_checks_digest(), target, sorted(files.items()), pair, brief))
    path = kept(key, "finding", lambda path: path.write_text(json.dumps(_finding(target, files, pair, brief))))
    return str(json.loads(path.read_text()))


def _finding(target: str, files: Mapping[str, str], pair: str | None, brief: bool) -> str:
    """The first failure, or nothing."""
    try:
        for check in _checks(target, files, pair, brief):
            try:
                check.run()
            except (KernelFault, Refused) as fault:
                return f"{check.pair}, {check.name}, shape {check.shape}: {fault}"
    except KernelFault as fault:
        return str(fault)
    return ""


def _checks(target: str, files: Mapping[str, str], suffix: str | None, brief: bool) -> Iterator[Check]:
    """The cheapest first. Without a pair, those of the launcher, which needs all of them built together."""
    if suffix is None:
        program = AscendProgram(SPEC, CHIPS[target], files)
        yield from (check for pair in SPEC.dtypes for check in launcher.checks(program, pair))
        return
    spec = SPEC.model_copy(update={"dtypes": (named_pair(SPEC.dtypes, suffix),)})
    if target == "triton":
        checks = sorted(triton.checks(TritonProgram(spec, files)), key=lambda check: check.cost)
        yield from (check for check in checks if not brief or check.cost <= BRIEF_TRITON)
        return
    host = {name: text for name, text in generate_target(spec, target).items() if name.startswith("host/")}
    program = AscendProgram(spec, CHIPS[target], {**files, **host})  # a launcher for this one entry
    named = sorted(ascend.named_checks(program, spec.dtypes[0]), key=lambda check: check.cost)
    yield from (check for check in named if check.cost <= SMALL)
    if brief:
        yield from ascend.geometry_checks(program, spec.dtypes[0], ascend.GEOMETRY_WORK // 6)
        return
    rest = [*ascend.geometry_checks(program, spec.dtypes[0]), *(check for check in named if check.cost > SMALL)]
    yield from sorted(rest, key=lambda check: check.cost)
