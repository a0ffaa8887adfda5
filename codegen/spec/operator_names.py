"""The names of a spec's CANN operators, and the names that they cannot have."""

import re

from codegen.spec.model import SoftmaxSpec

# CANN's own operators and aclnn functions with Softmax in their names, from torch_npu and the graph prototypes.
_CANNS_OWN = {
    *("Softmax", "SoftmaxV2", "SoftmaxGrad", "SoftmaxBackward", "SoftmaxGradExt", "ConfusionSoftmaxGrad"),
    *("LogSoftmax", "LogSoftmaxV2", "LogSoftmaxGrad", "LogSoftmaxBackward", "SoftmaxCrossEntropyWithLogits"),
    *("ScaledMaskedSoftmax", "ScaledMaskedSoftmaxGrad", "ScaledMaskedSoftmaxBackward", "MaskedSoftmaxWithRelPosBias"),
    *("MoeGatingTopKSoftmax", "MoeGatingTopKSoftmaxV2", "DenseLightningIndexerSoftmaxLse"),
    *("AxpyWithSoftmaxAndDropOutDoMask", "DropoutWithMulsAndSoftmaxGrad"),
}
# The keywords of C++ that are one word, and `main`.
_NO_FUNCTION = re.compile(
    "align(as|of)|and|asm|auto|bit(and|or)|bool|break|case|catch|char|class|compl|const(expr)?|continue|decltype|default"
    "|delete|do|double|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|main|mutable"
    "|namespace|new|noexcept|not|nullptr|operator|or|private|protected|public|register|return|short|(un)?signed|sizeof"
    "|static|struct|switch|template|this|throw|true|try|type(def|id|name)|union|using|virtual|void|volatile|while|xor"
)


def operator_name(spec: SoftmaxSpec, backward: bool = False) -> str:
    """CANN's type of the operator. Its functions are `aclnn<name>GetWorkspaceSize` and `aclnn<name>`."""
    words = (spec.name or spec.default_name).split("_")
    return "".join(word[:1].upper() + word[1:] for word in words) + "Grad" * backward


def entry_name(operator: str) -> str:
    """CANN looks for an operator's entry under this name."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", operator).lower()


def objection(spec: SoftmaxSpec) -> str:
    """What is wrong with the spec's name as that of an operator, if anything."""
    forward = operator_name(spec)
    if not forward[:1].isalpha() or _NO_FUNCTION.fullmatch(entry_name(forward)):
        return f"with `aclnn`, the name becomes that of a C++ function, which cannot be `{entry_name(forward)}`"
    own = {name.lower(): name for name in _CANNS_OWN}
    for name in (forward, operator_name(spec, backward=spec.autograd)):
        if name.lower() in own:
            return f"with `aclnn`, this would shadow CANN's own operator {own[name.lower()]}"
    return ""
