"""Generates softmax kernels in Ascend C and Triton from one YAML spec."""

from codegen.errors import SpecError
from codegen.generation import generate
from codegen.spec import load_spec

__all__ = ["SpecError", "generate", "load_spec"]
