"""Which files of a folder are not as we would generate them, and which of those the checks run."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from codegen import header
from codegen.execute.ascend import LAUNCHER, operator
from codegen.execute.pytorch import package
from codegen.generation import generate_target
from codegen.spec import SoftmaxSpec, Spec

DEMO = "host/demo.cpp"


@dataclass(frozen=True)
class Edits:
    in_package: bool  # then the package is built and checked too
    in_demo: bool  # likewise
    not_run: list[str]


def edits_of(spec: Spec, target: str, files: Mapping[str, str]) -> Edits:
    ours = generate_target(spec, target)
    edited = {name for name in {*files, *ours} if _code(files.get(name, "")) != _code(ours.get(name, ""))}
    if target == "triton":
        return Edits(False, False, sorted(edited - ours.keys()))
    kernels, demo = _included(files, [LAUNCHER]), _included(files, [DEMO])
    packaged = _included(files, package.SOURCES) if spec.torch_npu else set()
    operators = _included(files, operator.sources(spec)) if isinstance(spec, SoftmaxSpec) and spec.aclnn else set()
    return Edits(
        in_package=bool(edited & packaged - kernels),
        in_demo=bool(edited & demo),  # the demo also shows that the launch header is enough for a caller
        not_run=sorted(edited - kernels - demo - packaged - operators),
    )


def _code(text: str) -> str:
    return header.without(text).strip()


def _included(files: Mapping[str, str], roots: Iterable[str]) -> set[str]:
    """The roots, and all that they include."""
    found: set[str] = set()
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop()) in files and name not in found:
            found.add(name)
            for path in re.findall(r'^\s*#\s*include\s*"(.*?)"', files[name], re.MULTILINE):
                waiting.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), path)))
    return found
