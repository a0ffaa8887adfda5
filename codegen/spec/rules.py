"""Combinations of values that cannot work, although each value is fine alone."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from codegen.dtypes import DType
from codegen.spec.model import Adjust, AdjustSpec, SoftmaxSpec, Spec, bits_of
from codegen.spec.operator_names import objection
from codegen.spec.problems import KeyPath
from codegen.spec.spellings import FUSED_OPS

_ONLY_FOR: dict[str, tuple[str, ...]] = {
    "entropy": ("log_prob",),
    "softcap": FUSED_OPS,
    "label_smoothing": ("cross_entropy",),
    "linear": ("log_prob", "cross_entropy"),
    **dict.fromkeys(("mask", "causal", "adjust", "aclnn"), ("softmax", "log_softmax")),
}
_ONLY_WITH_AUTO = ("scale", "mask", "causal", "batch_invariant")


class Conflict(NamedTuple):
    path: KeyPath
    text: str
    rests_on: tuple[str, ...] = ()  # other keys: while one of them is wrong itself, this may be a false alarm


def conflicts(spec: Spec) -> Iterator[Conflict]:
    if spec.torch_npu and spec.targets == ("triton",):
        text = "there is no Ascend folder to make a package of; add ascend950 or ascend910b to targets"
        yield Conflict(("torch_npu",), text, ("targets",))
    if isinstance(spec, AdjustSpec):
        yield from _standalone(spec)
        return
    yield from _outputs(spec)
    yield from _options(spec)
    yield from _chunk(spec)
    if spec.aclnn and not spec.is_fused:
        yield from _operator(spec)
    if spec.adjust:
        yield from _maxima(spec.adjust, [pair.input for pair in spec.dtypes], in_softmax=True)


def _outputs(spec: SoftmaxSpec) -> Iterator[Conflict]:
    for index, pair in enumerate(spec.dtypes):
        if pair.output not in (pair.input, DType.FP32):
            allowed = "fp32" if pair.input is DType.FP32 or spec.is_fused else f"{pair.input} or fp32"
            text = f"{pair.input} input cannot give {pair.output}; write {allowed}"
            yield Conflict(("dtypes", index, "output"), text)


def needing_auto(spec: SoftmaxSpec) -> list[str]:
    """The spec's keys for which no named algorithm has a kernel."""
    return [f"op: {spec.op}"] * spec.is_fused + [key for key in _ONLY_WITH_AUTO if getattr(spec, key)]


def _options(spec: SoftmaxSpec) -> Iterator[Conflict]:
    for key, ops in _ONLY_FOR.items():
        if getattr(spec, key) and spec.op not in ops:
            yield Conflict((key,), f"{spec.op} does not take this key; it is for op: {' or '.join(ops)}", ("op",))
    if spec.linear and spec.op in _ONLY_FOR["linear"] and "triton" not in spec.targets and not spec.torch_npu:
        text = (
            "it adds a function to the PyTorch modules, and there is none; add `torch_npu: true` or the target triton"
        )
        yield Conflict(("linear",), text, ("targets", "torch_npu"))
    if (needing := needing_auto(spec)) and spec.algorithm != "auto":
        yield Conflict(("algorithm",), f"`{needing[0]}` works only with algorithm: auto; write that instead")


def _operator(spec: SoftmaxSpec) -> Iterator[Conflict]:
    if spec.targets == ("triton",):
        text = "there is no Ascend folder to make an operator of; add ascend950 or ascend910b to targets"
        yield Conflict(("aclnn",), text, ("targets",))
    if spec.hides_elements:
        key = "mask" if spec.mask else "causal"
        yield Conflict(("aclnn",), f"the operator does not take `{key}`; remove one of the two keys")
    if text := objection(spec):
        yield Conflict(("name",), f"{text}; write my_{spec.name.strip('_')}, for example")


def _chunk(spec: SoftmaxSpec) -> Iterator[Conflict]:
    if spec.algorithm == "auto":
        if spec.chunk.r or spec.chunk.a0:
            text = "algorithm: auto sizes its own chunks; remove this key, or write algorithm: online"
            yield Conflict(("chunk",), text, ("algorithm",))
        return
    if spec.chunk.a0 and spec.layout == "AR":
        yield Conflict(("chunk", "a0"), "layout: AR has no A0 axis; remove this key, or write layout: ARA")
    if spec.chunk.r and spec.algorithm == "full_load":
        yield Conflict(("chunk", "r"), "full_load holds all of R; remove this key, or write algorithm: online")


def _maxima(adjust: Adjust, dtypes: list[DType], in_softmax: bool) -> Iterator[Conflict]:
    for index, value in enumerate(adjust.from_):
        for dtype in dtypes:
            digits = 2 * dtype.size
            if isinstance(value, str) and value != "lowest" and len(value) - 2 != digits:
                text = (
                    f"{value} has {len(value) - 2} hex digits, but a pattern of {dtype} has {digits}; write lowest, "
                    f"which suits every type, or a pattern such as 0x{bits_of('lowest', dtype):X}"
                )
            elif in_softmax and not dtype.from_bits(bits_of(value, dtype)) < math.inf:
                text = f"{value} is +inf or NaN in {dtype}, and such a slice stays NaN; write a finite value or -inf"
            else:
                continue
            yield Conflict(("adjust", "from", index), text, ("dtypes", "op"))
            break


def _standalone(spec: AdjustSpec) -> Iterator[Conflict]:
    for index, pair in enumerate(spec.dtypes):
        if DType.BF16 in (pair.res, pair.max):
            yield Conflict(("dtypes", index), "adjust_softmax_res has no bf16 form; write fp16 or fp32")
    if spec.res_layout == "NZ" and spec.max_layout == "row":
        yield Conflict(("max_layout",), "an NZ result comes with block-wise maxima; write block, or res_layout: ND")
    yield from _maxima(spec.adjust, [pair.max for pair in spec.dtypes], in_softmax=False)
