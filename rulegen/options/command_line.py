"""Options as the words of a command line, quoted so that a POSIX shell passes them on exactly."""

import os
import shlex
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from rulegen.options import (
    ColumnOptions,
    DatabaseOptions,
    EditOptions,
    EmitOptions,
    EstimateOptions,
    LearnOptions,
    PolicyOptions,
    ReadOptions,
    checks,
)
from rulegen.options.rows import table

# Python cannot have these flags as keywords.
RESERVED_WORDS = {"as_name": "--as", "only_class": "--class", "output": "-o"}
GROUPS = (
    *(ColumnOptions, LearnOptions, EstimateOptions, PolicyOptions),
    *(ReadOptions, DatabaseOptions, EmitOptions, EditOptions),
)
ROWS = {name: row for group in GROUPS for name, row in table(group).items()}


def flag(name: str) -> str:
    return RESERVED_WORDS.get(name) or "--" + name.replace("_", "-")


def in_effect(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that differ from their defaults, as plain numbers, texts and lists.

    A value that has no such form, such as a data frame, is returned as it is.
    """
    effective = {}
    for name, value in options.items():
        row = ROWS.get(name)
        if value is not None and row and row.check:
            value = row.check(value, name)
            if row.check is checks.line_range:
                value = _line_range(*value)
            elif row.check is checks.renames:
                value = tuple(f"{old}={new}" for old, new in value)
        if value is None or (row and type(value) is type(row.default) and value == row.default):
            continue
        effective[name] = _plain(value)
    return effective


def _line_range(first: int, last: int) -> str:
    _, no_last_line = checks.line_range(":", "rows")
    return f"{first}:{'' if last == no_last_line else last}"


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_from_numpy = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
    return value.item() if is_from_numpy else value


def is_list_of_texts(value: Any) -> bool:
    """Whether this is the value of a repeated option, and not a table as a list of rows."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def can_spell(options: Mapping[str, Any]) -> bool:
    """Whether a command line can hold these options. It has no objects, and no NUL character."""
    values = (value for _, value in _one_by_one(options))
    return all(isinstance(value, str | Real) and "\0" not in str(value) for value in values)


def spell_options(options: Mapping[str, Any]) -> list[str]:
    """Return each flag together with its quoted value, as in `--ignore 'Net pay'`."""
    pieces = []
    for name, value in _one_by_one(options):
        if name in ROWS and ROWS[name].typed is bool:
            pieces.append(flag(name))
        else:
            # Joined to its flag, a value that starts with a dash cannot be taken for another flag.
            joint = "=" if str(value).startswith("-") else " "
            pieces.append(f"{flag(name)}{joint}{shlex.quote(str(value))}")
    return pieces


def spell_path(path: str) -> str:
    """Quote a file's name as an argument, which must not look like a flag."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _one_by_one(options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, setting in in_effect(options).items():
        for value in setting if is_list_of_texts(setting) else [setting]:
            yield name, value
