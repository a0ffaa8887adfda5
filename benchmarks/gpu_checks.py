"""Holds a tensor's results and gradient to the bounds of `verify`. NumPy is slow, so it takes a sample of slices."""

from types import ModuleType

import numpy as np
import torch

from codegen.arrays import Array, Shape
from codegen.bench import workloads
from codegen.execute.pytorch import calls
from codegen.ops.bounds import Comparison
from codegen.ops.parts import gradient_of, reference_of
from codegen.ops.softmax import masks
from codegen.spec import Pair, SoftmaxSpec

PLACES = 16  # about this many along each dim that is not reduced, evenly spread up to its last
LINEAR_ROUNDINGS = 4  # how many times its type's epsilon a `linear_` function may be from PyTorch


def compare(module: ModuleType, spec: SoftmaxSpec, pair: Pair, x: torch.Tensor, dim: int) -> Comparison:
    """The worst of the forward and the backward. A softmax's dy has the strides of x."""
    places = [slice((size - 1) % (step := max(size // PLACES, 1)), None, step) for size in x.shape]
    if spec.hides_elements:  # `causal` needs whole heads, so this takes the last
        places = [*[slice(-1, None)] * (x.dim() - 2), slice(None), slice(None)]
    places[dim] = slice(None)
    sizes = x[tuple(places)].shape

    def sampled(tensor: torch.Tensor) -> Array:
        shape = Shape.around(sizes, dim)
        if tensor.dim() < x.dim():
            return calls.array_of(tensor.unsqueeze(dim)[tuple(places)]).reshape(shape.a1, shape.a0)
        return calls.array_of(tensor.expand(x.shape)[tuple(places)]).reshape(shape)

    arguments = {"x": x.detach().requires_grad_(), **workloads.other_arguments(spec, x, dim)}
    results = calls.call(module, spec, pair, arguments, dim)
    incoming = [
        each.new_empty_strided(each.shape, each.stride() if spec.is_fused else x.stride()).normal_()
        for each in results.values()
    ]
    (dx,) = torch.autograd.grad([*results.values()], arguments["x"], incoming)

    arguments |= {operand.name: each for operand, each in zip(calls.incoming_of(spec), incoming, strict=True)}
    inputs = {name: sampled(each) if torch.is_tensor(each) else np.asarray(each) for name, each in arguments.items()}
    if spec.hides_elements:
        inputs |= masks.arguments(sizes, inputs["mask"].reshape(sizes) if spec.mask else None)
    got = {name: sampled(each) for name, each in results.items()}
    reference, gradient = reference_of(spec), gradient_of(spec)
    forward = reference.compare(spec, pair, got, reference.expected(spec, pair, inputs))
    want = gradient.expected(spec, pair, inputs | gradient.saved(spec, pair, inputs, got))
    return max(forward, gradient.compare(spec, pair, {"dx": sampled(dx)}, want), key=lambda found: found.ratio)


def linear_fault(ours: workloads.OfHead, pytorch: workloads.OfHead, head: workloads.Results) -> str | None:
    """Compares the results and both gradients with PyTorch's, by their norms. Both sides round to the head's type."""
    got, want = ((*function(*head), *workloads.linear_step(function, head)()) for function in (ours, pytorch))
    names = [*["a result"] * (len(got) - 2), "the gradient of hidden", "the gradient of the weight"]
    for name, one, other in zip(names, got, want, strict=True):
        error = float((one - other).norm() / other.norm())
        if not error <= LINEAR_ROUNDINGS * torch.finfo(head[0].dtype).eps:
            return f"{name} differs from PyTorch's by {error:.2g} of its norm"
    return None
