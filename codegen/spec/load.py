"""Reads a spec file, and reports all of its mistakes at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from codegen.dtypes import DType
from codegen.errors import SpecError
from codegen.spec import document, spellings
from codegen.spec.document import Data, Document
from codegen.spec.model import Adjust, AdjustPair, AdjustSpec, Chunk, Frozen, Pair, SoftmaxSpec, Spec
from codegen.spec.problems import KeyPath, Problem, suggest
from codegen.spec.rules import Conflict, conflicts

_EXAMPLES = {
    "dtypes": "dtypes: [fp16]",
    "chunk": "chunk: {r: 128}",
    "adjust": "adjust: {from: lowest, to: 0}",
    "from": "from: lowest",
    "to": "to: 0",
}
_GIVEN_WITH_EACH_CALL = {"dim", "axis", "keepdim", "ignore_index", "reduction"}
_SET_BY_THE_LOADER = {"source", "source_folder"}  # fields of the model, but no keys of a spec
# What a required key is taken to be while it is wrong, so that the other keys can still be checked against each other.
_STAND_INS: dict[type[Spec], dict[str, Data]] = {
    SoftmaxSpec: {"dtypes": "fp32"},
    AdjustSpec: {"dtypes": "fp32", "adjust": {"from": "0", "to": "0"}},
}


Rules = Callable[[Spec], Iterable[Conflict]]


def read_spec(path: str | PathLike[str], further_rules: Rules) -> Spec:
    """Raises `SpecError`, with a line for each mistake."""
    try:
        with open(path, "rb") as file:
            parsed = document.read(file.read(document.MAX_BYTES + 1))
    except OSError as error:
        raise SpecError(f"{path}: cannot read the spec: {error.strerror}") from None
    except document.Unreadable as error:
        raise SpecError(error.problem.format(str(path))) from None
    spec, problems = _validate(parsed, further_rules)
    if problems:
        raise SpecError("\n".join(problem.format(str(path)) for problem in sorted(set(problems))))
    source = {"source": Path(path).name, "source_folder": _portable_folder(Path(path))}
    return _settled(spec).model_copy(update={"name": spec.name or spec.default_name, **source})


def _settled(spec: Spec) -> Spec:
    """The results of a fused op are always fp32, so saying that in a pair changes nothing."""
    if isinstance(spec, AdjustSpec) or not spec.is_fused:
        return spec
    pairs = (pair.model_copy(update={"output": pair.input}) for pair in spec.dtypes)
    return spec.model_copy(update={"dtypes": spellings.distinct(tuple(pairs))})


def _portable_folder(path: Path) -> str:
    """A path that stays under the working folder is kept as given. Any other would tell of this one machine."""
    if not path.anchor and ".." not in path.parts:
        return path.parent.as_posix()
    return "specs" if path.parent.name == "specs" else "."


def _validate(parsed: Document, further_rules: Rules) -> tuple[Spec, list[Problem]]:
    model = _model_for(parsed.data)
    data, problems = dict(parsed.data), list(parsed.duplicates)
    for key in _SET_BY_THE_LOADER & data.keys():
        problems.append(_unknown_key(parsed, model, (key,)))
        del data[key]
    wrong: set[str | int] = set()
    try:
        spec = model.model_validate(data)
    except ValidationError as failure:
        problems += [_explain(parsed, model, error) for error in failure.errors()]
        wrong = {error["loc"][0] for error in failure.errors()}
        spec = model.model_validate(_STAND_INS[model] | {key: data[key] for key in data.keys() - wrong})
    found = [*conflicts(spec), *_narrow_results(spec, data), *further_rules(spec)]
    problems += [parsed.problem(each.path, each.text) for each in found if wrong.isdisjoint(each.rests_on)]
    return spec, problems


def _narrow_results(spec: Spec, data: Mapping[str, Data]) -> Iterator[Conflict]:
    """A lone type has by now become a pair of that type, so this rule looks at what was typed."""
    if not spec.is_fused:
        return
    typed = data.get("dtypes")
    for index, entry in enumerate(typed if isinstance(typed, list) else [typed]):
        with suppress(ValidationError):  # it is a lone type, or its mistake is reported already
            pair = Pair.model_validate(entry)
            if pair.input is pair.output is not DType.FP32:
                text = f"the results of {spec.op} are fp32; write the input's type alone, {pair.input}"
                yield Conflict(("dtypes", index, "output"), text)


def _model_for(data: Mapping[str, Data]) -> type[Spec]:
    with suppress(ValueError):  # validation reports it, beside the other mistakes
        if spellings.op(data.get("op")) == "adjust_softmax_res":
            return AdjustSpec
    return SoftmaxSpec


def _explain(parsed: Document, model: type[Spec], error: Mapping[str, Any]) -> Problem:
    path: KeyPath = error["loc"]
    # A single value was validated as a list of one, but the file has no such index.
    if len(path) > 1 and path[1] == 0 and path[:2] not in parsed.values:
        path = (path[0], *path[2:])
    example = _EXAMPLES.get(str(path[-1]), f"{path[-1]}: fp32")
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(parsed, model, path)
        case "missing":
            return parsed.problem(path, f"missing; add it, as in `{example}`")
        case "value_error":
            return parsed.problem(path, str(error["ctx"]["error"]))
        case "model_type":
            return parsed.problem(path, f"takes keys of its own, as in `{example}`")
    return parsed.problem(path, error["msg"])


def _unknown_key(parsed: Document, model: type[Spec], path: KeyPath) -> Problem:
    nested: dict[object, type[Frozen]] = {"chunk": Chunk, "adjust": Adjust}
    nested["dtypes"] = AdjustPair if model is AdjustSpec else Pair
    fields = (nested[path[0]] if len(path) > 1 else model).model_fields
    keys = [field.alias or name for name, field in fields.items() if name not in _SET_BY_THE_LOADER]
    word = str(path[-1])
    if word in _GIVEN_WITH_EACH_CALL:
        return parsed.problem(path, "this is given with each call, and not here; remove this key", at_key=True)
    if ":" in word:
        return parsed.problem(path, "unknown key; put a space after the colon", at_key=True)
    return parsed.problem(path, f"unknown key; {suggest(word, {key: key for key in keys})}", at_key=True)
