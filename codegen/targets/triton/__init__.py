"""The Triton target."""

from codegen.spec import Spec


def generate(spec: Spec) -> dict[str, str]:
    return {}
