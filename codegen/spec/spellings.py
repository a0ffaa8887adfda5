"""The ways people type a value, each brought to one form. A `ValueError` here is a message for the user."""

import keyword
import math
import re
import unicodedata
from collections.abc import Callable

from codegen.chips import family_of
from codegen.spec.problems import quote, suggest

MAX_CHUNK = 2**20

# A module of one of these names would import itself.
_IMPORTED_BY_OUTPUT = ("torch", "triton", "math")


def _text(value: object, wanted: str) -> str:
    if isinstance(value, str) and value:
        return unicodedata.normalize("NFKC", value)  # full-width letters and digits
    found = "a list" if isinstance(value, list) else "a mapping" if isinstance(value, dict) else "no value"
    raise ValueError(f"found {found}; write {wanted}")


def _squeezed(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())


def choice(kind: str, *words: str, **aliases: tuple[str, ...]) -> Callable[[object], str]:
    """Takes one of `words` or an alias of one, in any letter case, with or without `_`, `-` and spaces."""
    spellings = {_squeezed(spelling): word for word in words for spelling in (word, *aliases.get(word, ()))}

    def parse(value: object) -> str:
        text = _text(value, f"one of {', '.join(words)}")
        if _squeezed(text) in spellings:
            return spellings[_squeezed(text)]
        if "," in text:
            raise ValueError(
                f"{quote(text)} is not one {kind}; a list goes in brackets, as in [{words[0]}, {words[1]}]"
            )
        raise ValueError(f"unknown {kind} {quote(text)}; {suggest(_squeezed(text), spellings)}")

    return parse


def _dtype_aliases(*names: str) -> tuple[str, ...]:
    return tuple(prefix + name for name in names for prefix in ("", "torch.", "tl.", "np.", "numpy."))


FUSED_OPS = ("logsumexp", "log_prob", "cross_entropy")  # their results have one value for each slice
op = choice("op", "softmax", "log_softmax", *FUSED_OPS, "adjust_softmax_res")
dtype = choice(
    "dtype",
    "fp32",
    "fp16",
    "bf16",
    fp32=_dtype_aliases("float32", "float", "f32"),
    fp16=_dtype_aliases("float16", "half", "f16"),
    bf16=_dtype_aliases("bfloat16", "bfloat16_t"),
)
_target = choice(
    "target",
    "ascend950",
    "ascend910b",
    "triton",
    ascend950=("dav3510",),
    ascend910b=("910b", "a2", "a3", "atlasa2", "atlasa3", "dav2201"),
)
_switch = choice("switch", "true", "false", true=("yes", "on"), false=("no", "off"))


def target(value: object) -> str:
    if isinstance(value, str) and (chip := family_of(unicodedata.normalize("NFKC", value))):
        return chip.target
    try:
        return _target(value)
    except ValueError:
        # Another chip is no misspelling: suggesting the nearest name would send a 310P user to the wrong code.
        if other := re.fullmatch(r"(?:ascend|atlas)?(\d{3}[a-z0-9]{0,9})", _squeezed(str(value))):
            raise ValueError(
                f"the Ascend {other[1].upper()} is not supported; use ascend950, ascend910b (Atlas A2 and A3) or triton"
            ) from None
        raise


def mask(value: object) -> str:
    word = _squeezed(value) if isinstance(value, str) else ""
    if word == "causal":
        raise ValueError("that is a key of its own; write `causal: true`")
    if word in ("false", "no", "off", "none"):
        raise ValueError("for a kernel with no mask, remove this key")
    if word in ("true", "yes", "on", "bool"):
        raise ValueError(
            "libraries differ on what True means; write keep if True elements stay, drop if they go, or add"
        )
    return choice("mask", "keep", "drop", "add")(value)


def switch(value: object) -> bool:
    return _switch(value) == "true"


def scalar(value: object) -> bool:
    if isinstance(value, str) and _float(value) is not None:
        raise ValueError("the number is given with each call, and not here; write true")
    return switch(value)


def listed(value: object) -> list[object]:
    """A single value stands for a list of one."""
    if value is None or value == []:
        raise ValueError("found no value; give at least one")
    return value if isinstance(value, list) else [value]


def distinct(values: tuple[object, ...]) -> tuple[object, ...]:
    return tuple(dict.fromkeys(values))


def _float(text: str) -> float | None:
    """A number as YAML or Python spells it, so `-.inf` as well as `-inf`."""
    try:
        return float(re.sub(r"^([+-]?)\s*\.?(?=inf|nan)", r"\1", text.lower().replace("\u2212", "-")))
    except ValueError:
        return None


def count(value: object) -> int:
    wanted = f"a whole number from 1 to {MAX_CHUNK}"
    text = _text(value, wanted)
    number = int(text, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text) else _float(text)
    if number is None or not 1 <= number <= MAX_CHUNK or number % 1:
        raise ValueError(f"{quote(text)} is not {wanted}")
    return int(number)


def _number(value: object, wanted: str) -> float | str:
    text = _text(value, wanted)
    number = "lowest" if text.lower() == "lowest" else _float(text)
    if number is None:
        raise ValueError(f"{quote(text)} is not a value; write {wanted}")
    return number


def fill(value: object) -> float | str:
    return _number(value, "a number, -inf or lowest")


def maximum(value: object) -> float | str:
    if isinstance(value, str) and re.fullmatch(r"0[xX][0-9a-fA-F]{1,32}", value):
        return "0x" + value[2:].upper()
    number = _number(value, "a number, -inf, lowest or a bit pattern such as 0xFBFF")
    if isinstance(number, float) and math.isnan(number):
        raise ValueError("NaN equals no maximum; write a number, -inf, lowest or a bit pattern")
    return number


def lines(value: object) -> str:
    """Free text, which stays as it was typed."""
    if not isinstance(value, str):
        raise ValueError("found no text; write `license_header: |`, and the lines below it, each indented")
    return value.rstrip().lstrip("\n")


def identifier(value: object) -> str:
    text = _text(value, "an identifier, such as my_softmax")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", text):
        raise ValueError(
            f"{quote(text)} is not an identifier; use up to 64 ASCII letters, digits and underscores, not a digit first"
        )
    if keyword.iskeyword(text) or text in _IMPORTED_BY_OUTPUT or text.startswith("__"):
        raise ValueError(f"{quote(text)} cannot name a Python module; write my_{text.strip('_')}, for example")
    return text
