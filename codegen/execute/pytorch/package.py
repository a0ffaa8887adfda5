"""Runs an Ascend folder's package for PyTorch on the stand-in, in a process that a broken kernel may end."""

import re
from collections.abc import Mapping
from typing import Any

from codegen import disk
from codegen.chips import Chip
from codegen.errors import KernelFault, Trouble
from codegen.execute.pytorch import npu_build
from codegen.execute.pytorch.program import ModuleProgram, Setup
from codegen.execute.worker import Worker
from codegen.spec import Spec

MODULE = "pytorch/__init__.py"
SOURCES = (MODULE, "pytorch/binding.cpp", "pytorch/entries.asc", "pytorch/entries.h")

# A real torch_npu would otherwise take PyTorch's one added device as torch is imported.
_RUNNER = Worker("the package's process", "codegen.execute.pytorch.child", TORCH_DEVICE_BACKEND_AUTOLOAD="0")


class PackageProgram(ModuleProgram):
    def __init__(self, spec: Spec, chip: Chip, files: Mapping[str, str]) -> None:
        super().__init__(spec)
        if missing := [name for name in SOURCES if name not in files]:
            raise KernelFault(f"[missing-file] there is no {missing[0]}")
        self.stand_in = str(npu_build.stand_in())  # once this is built, the compiler is not to blame
        try:
            library = npu_build.on_the_model(files, chip)
        except Trouble as trouble:
            if found := re.search(r"^.*(:\d+: (fatal )?error: |undefined reference).*", str(trouble), re.MULTILINE):
                raise KernelFault(f"[does-not-compile] {found[0]}") from None
            raise
        disk.place(library.parent, {"checked.py": files[MODULE]})
        self.path = str(library.with_name("checked.py"))

    def _run(self, function: str, setup: Setup, elements: int, *arguments: object) -> Any:
        request = self.stand_in, self.path, setup.view, function, arguments
        return _RUNNER.ask("run", *request, seconds=setup.limit(elements))
