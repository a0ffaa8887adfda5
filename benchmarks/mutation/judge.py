"""Picks a seeded sample of the mutants of a spec's output, and runs the checks of `verify` on each."""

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
from codegen.arguments.choose import named_pair
from codegen.chips import CHIPS
from codegen.errors import KernelFault, Refused
from codegen.execute.ascend import AscendProgram, programs
from codegen.execute.cache import kept
from codegen.execute.triton import TritonProgram
from codegen.generation import generate_target
from codegen.spec import Spec
from codegen.verify import ascend, launcher, losses, triton
from codegen.verify.checks import Check

AUTO = Path(__file__).parents[2] / "specs" / "auto.yaml"
TURNS = ("kernel", "tiling", "kernel", "kernel", "launcher", "kernel", "tiling", "kernel", "kernel", "kernel")
NOT_COMPILED = re.compile("does-not-compile|NameError|UnboundLocalError")  # Python finds those only when it runs
SMALL = 100_000  # the work of a named case that is run before the others are even chosen
BRIEF_TRITON = 8192  # the work of a forward check of one view, with small tiles too


class Verdict(NamedTuple):
    outcome: Literal["caught", "harmless", "survived", "does not compile"]
    why: str = ""


@cache
def sources(spec: Spec, target: str) -> dict[str, str]:
    return generate_target(spec, target)


def pairs_of(spec: Spec) -> list[str]:
    """One of each kind. They are tried one at a time, since most mutants fail with the first."""
    own = [pair.suffix for pair in spec.dtypes]
    kinds = (("fp16", "bf16"), ("fp32",), ("bf16_fp32", "fp16_fp32"))
    return [suffix for kind in kinds for suffix in [each for each in kind if each in own][:1]]


def part_of(spec: Spec, file: str) -> str | None:
    """The entries differ only in their types, so one stands for all. The demo and the package are left out."""
    if file.startswith(("host/", "pytorch/")):
        return "launcher" if file.endswith("launch.asc") else None
    entries = [f"{spec.name}{direction}_{pairs_of(spec)[0]}.asc" for direction in ("", "_backward")]
    if file in (f"{spec.name}.py", *entries) or file.endswith(".h"):
        return "tiling" if "tiling" in file else "kernel"
    return None


def population(spec: Spec, target: str) -> list[Mutant]:
    return [
        mutant
        for file, text in sources(spec, target).items()
        if part_of(spec, file)
        for mutant in mutants_of(file, text)
    ]


def sample(spec: Spec, target: str, seed: int) -> Iterator[Mutant]:
    """All mutants in a seeded order, in which the kernel, the tiling and the launcher take turns."""
    parts: dict[str | None, list[Mutant]] = {}
    for mutant in sorted(population(spec, target), key=lambda mutant: mutant.rank(f"{target} {seed}")):
        parts.setdefault(part_of(spec, mutant.file), []).append(mutant)
    for part in cycle(TURNS):
        if not any(parts.values()):
            return
        if parts.get(part):
            yield parts[part].pop(0)


def judge(spec: Spec, target: str, mutant: Mutant) -> Verdict:
    """A mutant that is listed as harmless is still run, but with one pair and fewer launches."""
    files = mutant.applied(sources(spec, target))
    reason = next((entry.reason for entry in harmless_for(target) if entry.covers(spec.name, mutant)), None)
    if mutant.file.endswith(".py"):
        try:
            compile(files[mutant.file], mutant.file, "exec")
        except SyntaxError:
            return Verdict("does not compile")
    pairs = [None] if part_of(spec, mutant.file) == "launcher" else pairs_of(spec)[: 1 if reason else None]
    for pair in pairs:
        if finding := _remembered_finding(spec, target, files, pair, brief=bool(reason)):
            return Verdict("does not compile" if NOT_COMPILED.search(finding) else "caught", finding)
    return Verdict("harmless", reason) if reason else Verdict("survived")


def fault_without_a_mutant(spec: Spec, target: str) -> str:
    """If the source fails as it is, every mutant would count as caught."""
    pairs = [*pairs_of(spec), *[None] * (target in CHIPS)]
    return next(filter(None, (_remembered_finding(spec, target, sources(spec, target), pair) for pair in pairs)), "")


@cache
def _checks_digest() -> str:
    folders = [Path(codegen.__file__).parent / name for name in ("verify", "ops", "execute", "model/include")]
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".h"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in [*paths, Path(__file__)])).hexdigest()


def _remembered_finding(
    spec: Spec, target: str, files: Mapping[str, str], pair: str | None, brief: bool = False
) -> str:
    key = repr((_checks_digest(), spec, target, sorted(files.items()), pair, brief))
    path = kept(key, "finding", lambda path: path.write_text(json.dumps(_finding(spec, target, files, pair, brief))))
    return str(json.loads(path.read_text()))


def _finding(spec: Spec, target: str, files: Mapping[str, str], pair: str | None, brief: bool) -> str:
    """The first failure, or nothing."""
    try:
        for check in _checks(spec, target, files, pair, brief):
            try:
                check.run()
            except (KernelFault, Refused) as fault:
                return f"{check.pair}, {check.name}, shape {check.shape}: {fault}"
    except KernelFault as fault:
        return str(fault)
    return ""


def _checks(spec: Spec, target: str, files: Mapping[str, str], suffix: str | None, brief: bool) -> Iterator[Check]:
    """The cheapest first. Without a pair, those of the launcher, which needs all of them built together."""
    if suffix is None:
        built = programs(spec, CHIPS[target], files)
        yield from (check for program in built for pair in spec.dtypes for check in launcher.checks(program, pair))
        return
    changed = [name for name, text in sources(spec, target).items() if files[name] != text]
    spec = spec.model_copy(update={"dtypes": (named_pair(spec.dtypes, suffix),)})
    if target == "triton":
        checks = sorted(triton.checks(TritonProgram(spec, files)), key=lambda check: check.cost)
        yield from (check for check in checks if not brief or check.cost <= BRIEF_TRITON)
        return
    # The launcher is that of this one pair, and so is any file that only this launcher includes.
    own = {name: text for name, text in generate_target(spec, target).items() if "host/" in name or name not in files}
    for program in programs(spec, CHIPS[target], {**files, **own}):
        if spec.op == "cross_entropy" and (not changed or changed[0].endswith("reduce_losses.h")):
            yield from losses.checks(program)
        if not changed or program.backward == ("backward" in changed[0]):
            yield from _ascend_checks(program, brief)


def _ascend_checks(program: AscendProgram, brief: bool) -> Iterator[Check]:
    (pair,) = program.spec.dtypes
    named = sorted(ascend.named_checks(program, pair), key=lambda check: check.cost)
    yield from (check for check in named if check.cost <= SMALL)
    if brief:
        yield from ascend.geometry_checks(program, pair, ascend.GEOMETRY_WORK // 6)
        return
    rest = [*ascend.geometry_checks(program, pair), *ascend.invariance_checks(program, pair)]
    yield from sorted([*rest, *(check for check in named if check.cost > SMALL)], key=lambda check: check.cost)
