"""How messages name options and next steps, in the words of the interface that the user is in.

The library knows an option only by its Python keyword. The command line installs its own
`Interface`, so that the same message reads `--max-rules` there and `max_rules=` in Python.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Step = Literal["learn", "recount", "import", "edit"]


class Interface:
    """Python's spelling, which is the default."""

    def option(self, name: str, value: object = None, placeholder: str = "") -> str:
        if value is not None:
            return f"{name}={value!r}"
        return f"{name}={placeholder}"  # the sign sets a keyword such as missing apart from prose

    def step(self, step: Step, file: str | None, options: list[str]) -> str:
        return {
            "learn": "rulegen.learn(DATA).save('rules.json')",
            "recount": "model.recount(DATA)",
            "import": f"rulegen.load({file!r}, DATA)",
            "edit": f"model.edit({', '.join(options)})",
        }[step]


_current = ContextVar("interface", default=Interface())  # noqa: B039 (it has no state)


@contextmanager
def speaking(interface: Interface) -> Iterator[None]:
    """Spell messages for this interface, in the current thread only."""
    token = _current.set(interface)
    try:
        yield
    finally:
        _current.reset(token)


def option_name(name: str, value: object = None, *, placeholder: str = "") -> str:
    """An option as the user would type it: alone, with a value, or with a word such as TABLE."""
    return _current.get().option(name, value, placeholder)


def option_label(name: str) -> str:
    """Return an option's bare name, for the start of a message about that option."""
    return option_name(name).removesuffix("=")


def how_to(step: Step, *options: str, file: str | None = None) -> str:
    """The command or call that takes this step. The options come from `option_name`."""
    return _current.get().step(step, file, list(options))
