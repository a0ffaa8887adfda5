"""A spec in, the text of its files out."""

from codegen import guide
from codegen.chips import CHIPS
from codegen.loading import check_is_spec
from codegen.spec import Spec
from codegen.targets import ascend, triton


def generate_target(spec: Spec, target: str) -> dict[str, str]:
    """One target's files, by path relative to that target's folder."""
    return triton.generate(spec) if target == "triton" else ascend.generate(spec, CHIPS[target])


def generate(spec: Spec) -> dict[str, str]:
    """Every file of a spec, as `{"<target>/<path>": text}`, and its README.md. Writes nothing."""
    check_is_spec(spec, "generate")
    files = {
        f"{target}/{path}": text for target in spec.targets for path, text in generate_target(spec, target).items()
    }
    return files | {guide.NAME: guide.generate(spec)}
