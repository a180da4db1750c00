"""The rows of the option table, as flags."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any

import typer

from rulegen.errors import RulegenError
from rulegen.options.command_line import flag
from rulegen.options.mentions import with_names
from rulegen.options.rows import Function, Option, add_parameters


@cache  # most options belong to several commands
def _parameter(name: str, row: Option) -> inspect.Parameter:
    declared = typer.Option(
        flag(name),
        metavar=row.metavar,
        help=with_names(row.help, flag),
        rich_help_panel=row.heading,
        show_default=False,
    )
    typed, default = (bool, False) if row.typed is bool else (row.typed | None, None)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, declared]
    )


def taking(*tables: Mapping[str, Option]) -> Callable[[Function], Function]:
    """Give a command these options, which it receives in its `**given`."""

    def decorate(command: Function) -> Function:
        added = [_parameter(*item) for rows in tables for item in rows.items()]
        parameters = inspect.signature(add_parameters(command, added)).parameters.values()
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def among(given: Mapping[str, Any], *tables: Mapping[str, Option]) -> dict[str, Any]:
    """Return those of these options that the command line gives."""
    values = {name: given.get(name) for rows in tables for name in rows}
    return {name: v for name, v in values.items() if v is not None and v is not False and v != []}


def refuse_learning(given: Mapping[str, Any], rules: str, *tables: Mapping[str, Option]) -> None:
    for name in among(given, *tables):
        raise RulegenError(
            f"{flag(name)} is for learning, but {rules} holds finished rules. Leave the option out."
        )
