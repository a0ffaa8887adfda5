"""The survivors that are known to change no result, from the lists in `survivors/`."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.mutation.mutants import Mutant


@dataclass(frozen=True)
class Harmless:
    """It stands for every mutant in one of `functions` whose old and new line contain `line` and `becomes`."""

    reason: str
    functions: list[str]
    line: str = ""
    becomes: str = ""
    spec: str = ""  # if the reason holds for one spec only, that spec's name

    def covers(self, spec: str, mutant: Mutant) -> bool:
        # A lost statement is a lone semicolon, which every other line of C++ would contain.
        same = mutant.becomes == ";" if self.becomes == ";" else self.becomes in mutant.becomes
        return self.spec in ("", spec) and mutant.function in self.functions and self.line in mutant.line and same


def harmless_for(target: str) -> list[Harmless]:
    path = Path(__file__).parent / "survivors" / ("triton.yaml" if target == "triton" else "ascend.yaml")
    return [Harmless(**entry) for entry in yaml.safe_load(path.read_text()) or []]
