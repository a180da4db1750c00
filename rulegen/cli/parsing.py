"""How Typer reads a command line and runs a command, where we change that."""

import re
import sys
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from rulegen.cli.startup import start_arrow, without_pandas
from rulegen.errors import RulegenError
from rulegen.formats.sources import is_url
from rulegen.options.bands import BY_RATE

# These commands may work on rule files alone, and then never need Arrow.
MAY_READ_NO_TABLE = ("compile", "edit", "diff")


class App(typer.Typer):
    def __call__(self, **settings: Any) -> Any:
        """Leave out the commands that are not run, as Typer builds all that it has."""
        named = [command for command in self.registered_commands if command.name in sys.argv[1:2]]
        app = copy(self)
        app.registered_commands = named or self.registered_commands
        return typer.Typer.__call__(app, **settings)


class PlainConversion:
    """Converts plain values without Typer, which would take 0.1 s to import pydantic for them.

    Anything else goes to Typer, so that it words every error. This stands in for an internal
    class of Typer's, which is why pyproject.toml has an upper bound on its version.
    """

    def __init__(self, parameter: Any) -> None:
        self.parameter = parameter

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        declared = self.parameter.type_descriptor.annotation
        if value is None or type(value) is declared:
            return value
        if declared == list[str]:
            return list(value)
        if declared in (int, float) and re.fullmatch("[0-9.]+", value):
            with suppress(ValueError):
                return declared(value)
        by_typer = type(self.parameter).get_runtime_param(self.parameter)
        return by_typer.coerce(value, param=param, ctx=ctx)


class Plain:
    """Plain help and plain conversions.

    Typer would show a switch as `<bool>`, and an argument as `{SOURCE} <str>`.
    """

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            # Releases of Typer that do not use pydantic never call this.
            parameter.get_runtime_param = partial(PlainConversion, parameter)
            if isinstance(parameter, TyperArgument) or parameter.is_flag:
                parameter.display_type_rich = lambda ctx: None
        return parameters

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]  # type: ignore[misc]


class Group(Plain, TyperGroup):
    pass


class Command(Plain, TyperCommand):
    allow_extra_args = True  # to be refused here, as one may hold a password

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second --cutoff or --bands, which would silently replace the first."""
        flags = [arg.partition("=")[0] for arg in args]
        for flag in ("--cutoff", "--bands"):
            if flags.count(flag) > 1:
                raise RulegenError(
                    f"{flag} is given twice. For more than two decisions, learn with one --bands,"
                    f" as in --bands {BY_RATE}."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            from rulegen.db.urls import masked

            extra = masked(ctx.args[0]) if is_url(ctx.args[0]) else ctx.args[0]
            raise RulegenError(f"One argument too many: {extra}. See: rulegen {self.name} --help")
        # A database's driver may need pandas.
        names_url = any(isinstance(value, str) and is_url(value) for value in ctx.params.values())
        if self.name in MAY_READ_NO_TABLE and not names_url:
            with without_pandas():
                return super().invoke(ctx)
        start_arrow()
        return super().invoke(ctx)
