"""Specs: the frozen model, and reading one from a file."""

from codegen.spec.model import Adjust, AdjustPair, AdjustSpec, Pair, SoftmaxSpec, Spec

__all__ = ["Adjust", "AdjustPair", "AdjustSpec", "Pair", "SoftmaxSpec", "Spec"]
