"""Find and run the Jinja templates."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, FileSystemBytecodeCache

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


class CompiledTemplates(FileSystemBytecodeCache):
    """Keeps compiled templates between runs, as compiling one takes longer than most outputs.

    Jinja makes a temporary folder that only this user can enter, and replaces files atomically.
    """

    def get_bucket(
        self, environment: Environment, name: str, filename: str | None, source: str
    ) -> Bucket:
        """An entry is used only if everything that decides the compiled code is unchanged."""
        recipe = repr((jinja2.__version__, SETTINGS, _is_escaped(name), source))
        return super().get_bucket(environment, name, filename, recipe)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # a damaged entry can fail in any way, and is compiled again
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates() -> CompiledTemplates | None:
    try:
        return CompiledTemplates(pattern="rulegen-%s.cache")
    except (OSError, RuntimeError):  # there is no folder that is private to this user
        return None


def _is_escaped(template: str | None) -> bool:
    return str(template).endswith(".html.j2")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folder()),
        autoescape=_is_escaped,
        bytecode_cache=_compiled_templates(),
        **SETTINGS,
    )
    environment.globals |= {"words": words, "captions": captions, "plural": plural}
    return environment


def render(template: str, /, **context: Any) -> str:
    return _environment().get_template(template).render(context)
