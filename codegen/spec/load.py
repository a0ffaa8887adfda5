"""Reads a spec file."""

from os import PathLike
from pathlib import Path

import yaml

from codegen.spec.model import AdjustSpec, SoftmaxSpec, Spec


def load_spec(path: str | PathLike[str]) -> Spec:
    data = yaml.safe_load(Path(path).read_bytes()) | {"source": Path(path).name}
    op, algorithm = data.get("op", "softmax"), data.get("algorithm", "auto")
    standalone = op == "adjust_softmax_res"
    keys = ("res", "max") if standalone else ("input", "output")
    data["dtypes"] = [dict.fromkeys(keys, pair) if isinstance(pair, str) else pair for pair in data["dtypes"]]
    if "adjust" in data:
        given = data["adjust"]["from"]
        given = given if isinstance(given, list) else [given]
        data["adjust"]["from"] = [hex(v) if isinstance(v, int) and v > 0x7000 else v for v in given]
    if standalone:
        return AdjustSpec.model_validate({"name": op} | data)
    name = f"{op}_auto" if algorithm == "auto" else f"{op}_{data.get('layout', 'ARA').lower()}_{algorithm}"
    return SoftmaxSpec.model_validate({"name": name} | data)
