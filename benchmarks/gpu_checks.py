"""Whether a result on the device is right, by PyTorch in float64. A wrong result is never timed."""

import torch

from benchmarks.gpu_shared import workloads


def is_right_softmax(y: torch.Tensor, want: torch.Tensor) -> bool:
    """With no absolute tolerance beyond the type's smallest step."""
    info = torch.finfo(y.dtype)
    relative = 2e-5 if y.dtype == torch.float32 else 1.5 * info.eps
    return bool(((y - want).abs() <= relative * want.clamp(min=info.tiny) + 1e-37).all())


def is_right_softmax_gradient(dx: torch.Tensor, dy: torch.Tensor, y: torch.Tensor, dim: int, scale: float = 1) -> bool:
    """It is held to the gradient at the kernel's own y."""
    terms, info = scale * dy.double() * y, torch.finfo(dx.dtype)
    want = terms - y * terms.sum(dim, keepdim=True)
    bound = 2e-5 * (terms.abs() + y * terms.abs().sum(dim, keepdim=True)) + info.eps * want.abs().clamp(min=info.tiny)
    return bool(((dx - want).abs() <= bound + 1e-37).all())


def are_right_statistics(results: workloads.Results, wanted: workloads.Results) -> bool:
    pairs = zip(results, wanted, strict=True)
    return all(((got - want).abs() <= 5e-5 * want.abs().clamp(min=1)).all() for got, want in pairs)


def is_right_fused_gradient(dx: torch.Tensor, want: torch.Tensor) -> bool:
    """Its terms may cancel, so the largest element sets a floor to the tolerance."""
    return bool(((dx - want).abs() <= (torch.finfo(dx.dtype).eps + 5e-5) * want.abs() + 2e-5 * want.abs().max()).all())
