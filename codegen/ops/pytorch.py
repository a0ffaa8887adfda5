"""An op as PyTorch sees it. The templates in `templates/torch/` spell this for any target."""

from codegen.dtypes import DType
from codegen.ops import op_of
from codegen.ops.table import Op, Per, Role, Scalar
from codegen.spec import SoftmaxSpec
from codegen.spec.model import distinct_name

# What to use for a derivative that a module lacks, where that is not torch.<op>.
_PEERS = {"log_prob": "torch.log_softmax", "cross_entropy": "PyTorch's own"}


def _types(scalar: Scalar) -> tuple[str, str]:
    """In Python, and in the schema of an op."""
    if scalar.may_be_none:
        return "float | None", "float?"
    return ("float", "float") if scalar.is_real else ("int", "SymInt")


class Stage:
    """An op or its backward. Each has its own launch function and its own op in PyTorch."""

    def __init__(self, spec: SoftmaxSpec, op: Op, suffix: str) -> None:
        operands = op.operands

        def names(per: Per, role: Role) -> list[str]:
            return [operand.name for operand in operands if operand.per is per and operand.role is role]

        self.op, self.suffix, self.is_backward = op, suffix, bool(suffix)
        self.name = suffix.lstrip("_") or "forward"
        self.operands = [operand.name for operand in operands]
        self.inputs, self.outputs = names(Per.ELEMENT, Role.IN), names(Per.ELEMENT, Role.OUT)
        self.slice_inputs, self.slice_outputs = names(Per.SLICE, Role.IN), names(Per.SLICE, Role.OUT)
        self.masks = names(Per.BROADCAST, Role.IN)  # each may be None
        self.has_mask, self.has_index = bool(self.masks), "index" in self.operands
        self.scalars = [scalar.name for scalar in op.scalars]
        self.types = {each.name: each.dtype(spec.dtypes[0]).long_name for each in operands if each.per is Per.SLICE}

        self.tensors = self.inputs + self.masks + self.slice_inputs
        # The type of each argument that is no tensor: in Python, and in the schema of an op.
        self._types = {"dim": ("int", "SymInt")} | ({} if spec.is_fused else {"dtype": ("torch.dtype", "ScalarType")})
        self._types |= {each.name: _types(each) for each in op.keywords}
        self.returned = self.outputs + self.slice_outputs
        self.optional = [*self.masks]
        # The mean or the sum is part of cross_entropy's op. `count` is the number of slices that are not ignored.
        self.reduces = spec.op == "cross_entropy"
        if self.reduces:
            self._types["reduction"] = ("str", "str")
            if self.is_backward:
                self.tensors.insert(-1, "count")
                self.optional.append("count")
            else:
                self.returned.append("count")
        self.options = list(self._types)
        self.arguments = self.tensors + self.options
        self.results = [operand.name for operand in op.results]

    @property
    def allocation_arguments(self) -> list[str]:
        """The arguments up to the last one that the outputs' shapes and types depend on."""
        last = "dtype" if "dtype" in self.options else "dim" if self.slice_outputs else self.inputs[0]
        last = "reduction" if "count" in self.returned else last
        return self.arguments[: self.arguments.index(last) + 1]

    @property
    def parameters(self) -> list[str]:
        tensors = [f"{name}: torch.Tensor{' | None' * (name in self.optional)}" for name in self.tensors]
        return tensors + [f"{name}: {self._types[name][0]}" for name in self.options]

    @property
    def schema_parameters(self) -> list[str]:
        tensors = [f"Tensor{'?' * (name in self.optional)} {name}" for name in self.tensors]
        return tensors + [f"{self._types[name][1]} {name}" for name in self.options]


class Front:
    """What `templates/torch/front.j2` needs to know of a spec."""

    def __init__(self, spec: SoftmaxSpec) -> None:
        self.op_name = distinct_name(spec)
        self.dtypes = ", ".join(
            str(p.input) if p.input is p.output else f"{p.input} to {p.output}" for p in spec.dtypes
        )
        self.widens = any(pair.input is not pair.output for pair in spec.dtypes)
        # Under autocast, an x that no kernel widens is converted first. With `adjust`, that would change what matches.
        self.converts = not spec.adjust and any(pair.input is DType.FP32 for pair in spec.dtypes)
        self.converts &= sum(pair.output is DType.FP32 for pair in spec.dtypes) < len(DType)
        self.peer = _PEERS.get(spec.op, f"torch.{spec.op}")
        self.exported = [spec.op] if spec.is_fused else ["disable", "enable", spec.op]
        self.exported = sorted([*self.exported, *[f"linear_{spec.op}"] * spec.linear])
        # PyTorch's backward multiplies by y, so it is right for replaced slices only in a softmax that fills with 0.
        gradient_holds = not spec.adjust or (spec.op == "softmax" and spec.adjust.to == 0)
        self.replaces_pytorch = gradient_holds and not (spec.is_fused or spec.causal)

        self.reals = [scalar for scalar in op_of(spec).keywords if scalar.is_real]
        self.real_parameters = [
            f"{each.name}: {_types(each)[0]} = {None if each.may_be_none else each.default}" for each in self.reals
        ]

        self.stages = [Stage(spec, op_of(spec), "")]
        if spec.autograd:
            self.stages.append(Stage(spec, op_of(spec, backward=True), "_backward"))
