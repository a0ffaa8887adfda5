"""Where the templates are in a wheel, which installs this folder as `codegen.templates`."""

from pathlib import Path

FOLDER = Path(__file__).parent
