"""From the paths on a command line to specs."""

import sys
from collections.abc import Sequence
from pathlib import Path

from codegen.errors import SpecError
from codegen.loading import load_spec
from codegen.spec import Spec
from codegen.spec.problems import suggest

COMMANDS = ("run", "verify", "explain", "bench")


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.suffix.lower() in (".yaml", ".yml") and file.name[0] != "."]
    if not files:
        raise SpecError(f"{path}: this folder has no .yaml or .yml file")
    return sorted(files)


def load_all(paths: Sequence[Path]) -> list[Spec]:
    """Raises one `SpecError` with the mistakes of every spec."""
    specs, mistakes = [], []
    stems: dict[str, Path] = {}
    for file in {file.absolute(): file for path in paths for file in _files(path)}.values():
        if str(file) in COMMANDS and not file.exists():
            mistakes.append(f"{file}: a command goes first, before its spec and its options")
            continue
        if not file.suffix and not file.exists():
            mistakes.append(
                f"{file}: no such spec or command; {suggest(str(file), {c: c for c in COMMANDS})}, or a spec"
            )
            continue
        # Letter case does not tell folders apart on every system.
        if (first := stems.setdefault(file.stem.casefold(), file)) != file:
            mistakes.append(f"{file}: has the same stem as {first}, so both would write one folder; rename one")
        if not file.stem.strip(". "):
            mistakes.append(f"{file}: the stem of this file name cannot name an output folder; rename it")
        try:
            specs.append(load_spec(file))
        except SpecError as error:
            mistakes.append(str(error))
    if mistakes:
        raise SpecError("\n".join(mistakes))
    return specs


def load_one(path: Path) -> Spec:
    specs = load_all([path])
    if len(specs) > 1:
        raise SpecError(f"{path}: this command takes one spec, and the folder has {len(specs)}")
    return specs[0]


def load_for_kernels(path: Path) -> Spec:
    """For `run` and `explain`, which know nothing of the function that `linear` adds."""
    spec = load_one(path)
    if spec.linear:
        note = f"this command acts on the kernels alone, so x is the logits; linear_{spec.op} is only in PyTorch"
        print(f"{spec.source}: note: {note}", file=sys.stderr)
    return spec
