"""Turn rows of the option table into the typed, documented keywords of a Python function."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, cast

from rulegen.errors import suggest
from rulegen.options import checks
from rulegen.options.mentions import with_names
from rulegen.options.rows import Function, Option, add_parameters

# These checks convert their value, so they accept more types than the option's field holds.
ACCEPTED_BY_CHECK: dict[checks.Check | None, Any] = {
    checks.texts: str | int | Iterable[str | int],
    checks.markers: str | float | Iterable[str | float],
    checks.pairs: str | Iterable[str] | Mapping[Any, Any],
    checks.orders: str | Iterable[str] | Mapping[str, Any],
    checks.renames: Iterable[str | tuple[str, str]] | Mapping[str, str],
    checks.rows_or_share: int | str,
    checks.budget_or_pace: float | str,
    checks.share: float | str,
    checks.line_range: str | Sequence[int],
}


def accepted_type(row: Option) -> Any:
    """Return the type of the values that a caller may give. None stands for the default."""
    if row.check in ACCEPTED_BY_CHECK:
        return ACCEPTED_BY_CHECK[row.check] | None
    return row.field_type


def keywords(*tables: Mapping[str, Option]) -> Callable[[Function], Function]:
    """Give a function these options, which it receives in its `**given`.

    A misspelt keyword raises a TypeError that suggests the closest one, even with no options.

    The options are added to its signature and its docstring. Editors and type checkers run no
    code, so they read the same signature from the generated `rulegen/__init__.pyi`.
    """
    rows = {name: row for table in tables for name, row in table.items()}
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=row.default, annotation=accepted_type(row)
        )
        for name, row in rows.items()
    ]

    def decorate(function: Function) -> Function:
        if added:
            add_parameters(function, added)
        parameters = inspect.signature(function).parameters

        @wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            for name in given:
                if name not in parameters:
                    hint = suggest(name, (known for known in parameters if known != "self"))
                    raise TypeError(
                        f"{function.__qualname__}() got an unexpected keyword argument {name!r}."
                        f" {hint}"
                    )
            return function(*args, **given)

        checked.__doc__ = _documented(function.__doc__ or "", rows)
        return cast(Function, checked)

    return decorate


def _documented(docstring: str, rows: Mapping[str, Option]) -> str:
    """Return the docstring, followed by the help of each option under its group's heading."""
    sections: dict[str, list[str]] = {}
    for name, row in rows.items():
        form = f" ({row.metavar})" if row.metavar else ""
        # A keyword cannot be repeated as a flag can.
        help_text = row.help.replace("May be repeated.", "Give a list for several.")
        help_text = with_names(help_text, "{}=".format)
        wrapped = textwrap.fill(help_text, 88, break_on_hyphens=False)
        entry = f"    {name}{form}:\n{textwrap.indent(wrapped, ' ' * 8)}"
        sections.setdefault(row.heading, []).append(entry)
    listed = ["\n".join([f"{heading}:", *entries]) for heading, entries in sections.items()]
    return "\n\n".join([inspect.cleandoc(docstring), *listed])
