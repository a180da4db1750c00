"""Find and run the Jinja templates."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rulegen.emit import captions
from rulegen.errors import plural
from rulegen.model.language import words

SETTINGS: dict[str, Any] = {
    "undefined": StrictUndefined,
    "trim_blocks": True,
    "lstrip_blocks": True,
    "keep_trailing_newline": True,
}


def folder() -> Path:
    """Find the templates: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    inside = package / "templates"
    return inside if inside.is_dir() else package.parent / "templates"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folder()),
        autoescape=lambda name: str(name).endswith(".html.j2"),
        **SETTINGS,
    )
    environment.globals |= {"words": words, "captions": captions, "plural": plural}
    return environment


def render(template: str, /, **context: Any) -> str:
    return _environment().get_template(template).render(context)
