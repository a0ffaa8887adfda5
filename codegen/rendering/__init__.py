"""Turns a template and a plan into the text of one generated file."""

from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

import jinja2

from codegen import header
from codegen.machines import rates_of
from codegen.rendering import line_breaks
from codegen.rendering.compiled import CompiledTemplates
from codegen.spec import Spec
from codegen.templates import FOLDER


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals["rates_of"] = rates_of
    environment.filters["nested"] = line_breaks.nested
    environment.filters["parameters"] = line_breaks.parameters
    environment.filters["fitted"] = line_breaks.fitted
    environment.filters["spaced"] = line_breaks.spaced
    return environment


def keep_compiled_templates() -> None:
    """Compiling the templates is half of a command's time. This keeps them in the user's temporary folder."""
    with suppress(OSError, RuntimeError):  # Jinja found no folder that is this user's alone
        _environment().bytecode_cache = CompiledTemplates()


def render(template: str, spec: Spec, **context: object) -> str:
    """Renders `templates/<template>`, such as `kernel.h.j2`, under the header that marks a file as ours."""
    body = _environment().get_template(template).render(spec=spec, **context).rstrip() + "\n"
    return header.stamped(body, template, PurePosixPath(spec.source_folder, spec.source), spec.license_header)
