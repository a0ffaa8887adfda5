"""Specs that load and generate, but whose names will cause trouble where the output is used."""

import sys
from collections.abc import Iterator, Sequence

from codegen.chips import CHIPS
from codegen.spec import Spec
from codegen.targets.ascend import names

# Beside the standard library: what torch, triton and this program import.
_PACKAGES = {
    *("filelock", "fsspec", "functorch", "jinja2", "markupsafe", "mpmath", "networkx", "numpy", "setuptools", "sympy"),
    *("torch_npu", "torchgen", "typing_extensions", "codegen", "ml_dtypes", "pydantic", "rich", "yaml"),
}
# What CANN's CMake package links into a program.
_CANN_LIBRARIES = {
    *("acl_rt", "ascend_dump", "ascendc_runtime", "c_sec", "error_manager", "ge_common_base", "mmpa", "profapi"),
    *("runtime", "unified_dlog"),
}


def about(specs: Sequence[Spec]) -> Iterator[str]:
    for_ascend = [spec for spec in specs if CHIPS.keys() & spec.targets]
    for spec in for_ascend:
        if (library := names.library(spec)) in _CANN_LIBRARIES:
            yield f"{spec.source}: warning: lib{library}.so would hide CANN's own library; choose another `name`"
    for spec in specs:
        if "triton" in spec.targets and spec.name in sys.stdlib_module_names | _PACKAGES:
            yield (
                f"{spec.source}: warning: Python already has a module {spec.name}, so `import {spec.name}` would find "
                "only one of the two; choose another `name`"
            )
