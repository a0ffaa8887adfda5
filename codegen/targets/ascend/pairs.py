"""What a dtype pair is to a kernel class and to the tiling."""

from codegen.dtypes import DType
from codegen.spec import AdjustPair, AdjustSpec, Pair, Spec
from codegen.targets.ascend.names import C_TYPES

SAME_TYPE_OUT = 16  # added to a dtype code


def template_arguments(spec: Spec, pair: Pair | AdjustPair) -> list[str]:
    """Those of a kernel class. A fused op's has only the type of x."""
    types = [C_TYPES[dtype] for _, dtype in pair]
    return types[:1] if spec.is_fused else types


def dtype_code(spec: Spec, pair: Pair | AdjustPair) -> int:
    """What the launcher tells the tiling of a pair."""
    first, second, *_ = (DType(dtype) for _, dtype in pair)
    return first.code + SAME_TYPE_OUT * (first is second and first in inputs_with_two_outputs(spec))


def inputs_with_two_outputs(spec: Spec) -> set[DType]:
    """The tiling leaves room for the wider output of these, unless its code says otherwise."""
    if isinstance(spec, AdjustSpec) or (spec.layout, spec.algorithm) == ("ARA", "online"):  # it always does
        return set()
    inputs = [pair.input for pair in spec.dtypes]
    return {dtype for dtype in inputs if inputs.count(dtype) > 1}
