"""`verify`: runs generated source on edge cases against float64 NumPy."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from codegen.arguments.choose import target_name
from codegen.arguments.files import read_sources
from codegen.arguments.shapes import UserShape, parse_shapes
from codegen.errors import CodegenError, InputError
from codegen.execute import children
from codegen.generation import generate_target
from codegen.spec import Spec
from codegen.verify.edits import edits_of
from codegen.verify.report import print_result, print_verdict
from codegen.verify.results import Checking, Result, compile_for_gpus

MOST_ELEMENTS = 2**25  # of a user's shape; the reference keeps about ten arrays of float64


def _own_shapes(spec: Spec, texts: Sequence[str], axis: int | None) -> list[UserShape]:
    shapes = parse_shapes(spec, texts, axis)
    for given in shapes:
        if given.shape.size > MOST_ELEMENTS:
            raise InputError(f"verify takes at most 2^25 elements in a --shape, not {[*given.sizes]}; try a smaller A1")
    return shapes


def _work(spec: Spec, target: str, sources: Path | None) -> tuple[Result, dict[str, str]]:
    files = read_sources(spec, target, sources) if sources else generate_target(spec, target)
    edits = edits_of(spec, target, files)
    if edits.in_package and not importlib.util.find_spec("torch"):
        raise CodegenError(
            f"{target}/pytorch is edited, and running it needs torch; install it with `pip install torch`"
        )
    return Result(spec, target, edits), files


def verify(
    specs: Sequence[Spec], target: str | None, sources: Path | None, shapes: Sequence[str] = (), axis: int | None = None
) -> bool:
    """Prints what it finds, and returns whether all is well."""
    target = None if target is None else target_name(target)
    own_shapes = {spec: _own_shapes(spec, shapes, axis) for spec in specs}
    work = [_work(spec, name, sources) for spec in specs for name in spec.targets if target in (None, name)]
    if not work:
        raise InputError(f"no spec here has the target {target}; add it to `targets`, or leave out --target")
    with Progress(console=Console(stderr=True)) as progress:
        tasks: list[Callable[[], object]] = []
        helping: list[Callable[[], object]] = []  # for a thread that has nothing else left to do
        for result, files in work:
            bar = progress.add_task(escape(f"{result.spec.source}, {result.target}"), total=None)
            checking = Checking(result, files, own_shapes[result.spec], partial(progress.update, bar))
            tasks.append(checking.work)
            helping.append(checking.work)
            if result.target == "triton":
                tasks.append(partial(compile_for_gpus, result, files))
        children.together(tasks + helping, threads=3)
    results = [result for result, _ in work]
    console = Console()
    for result in results:
        print_result(console, result)
    print_verdict(console, results)
    return not any(result.failures for result in results)
