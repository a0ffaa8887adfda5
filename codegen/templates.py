"""Where the templates are in a checkout. In a wheel, `templates/` takes this module's place."""

from pathlib import Path

FOLDER = Path(__file__).parent.parent / "templates"
