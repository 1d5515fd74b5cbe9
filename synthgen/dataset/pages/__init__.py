"""Self-contained HTML pages. A template extends `base.html`; `charts` and `pictures` make what goes in it."""

from pathlib import Path
from typing import Any

import jinja2

from synthgen import __version__


def render(template: Path, **values: Any) -> bytes:
    """Fill a template's `title` and `body` blocks. All text is escaped, so class and file names stay text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["percent"] = "{:.1%}".format
    return environment.get_template(template.name).render(version=__version__, **values).encode(errors="replace")
