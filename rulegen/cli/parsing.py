"""How Typer reads a command line and runs a command, where we change that."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from difflib import get_close_matches
from functools import partial
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from rulegen.cli.help import HELP_ALL, write_help, write_overview
from rulegen.cli.startup import let_arrow_find_pandas, start_arrow, without_pandas
from rulegen.errors import RulegenError, quoted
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

    Typer decides whether any other value is valid. This class replaces an internal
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
        try:
            return by_typer.coerce(value, param=param, ctx=ctx)
        except typer.BadParameter:
            if declared not in (int, float):
                raise
            wanted = "a whole number" if declared is int else "a number"
            raise RulegenError(f"{param.opts[0]} needs {wanted}, not {quoted(value)}.") from None


class PlainValues:
    """Makes a command convert its values with `PlainConversion`."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            # Releases of Typer that do not use pydantic never call this.
            parameter.get_runtime_param = partial(PlainConversion, parameter)
        return parameters


class Group(PlainValues, TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        write_overview(self, formatter)


class Command(PlainValues, TyperCommand):
    allow_extra_args = True  # to be refused here, as one may hold a password

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Show an argument as SOURCE, where Typer would show {SOURCE}."""
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        write_help(self, formatter, wants_all=ctx.meta.get(HELP_ALL, False))

    def _flags_in(self, ctx: Any, args: list[str]) -> Iterator[str]:
        """Yield the flags of a command line, and refuse an unknown one with the closest match."""
        options: list[Any] = [p for p in self.get_params(ctx) if not isinstance(p, TyperArgument)]
        takes_value = {flag: not option.is_flag for option in options for flag in option.opts}
        remaining = iter(args)
        for arg in remaining:
            flag, equals_sign, _ = arg.partition("=")
            if arg == "--":  # only arguments follow
                return
            if flag in takes_value:
                yield flag
                if takes_value[flag] and not equals_sign:
                    next(remaining, None)
            elif flag.startswith("--"):
                closest = get_close_matches(flag.lower(), takes_value, n=1, cutoff=0.7)
                hint = f" Closest match: {closest[0]}." if closest else ""
                raise RulegenError(
                    f"No such option: {flag}.{hint} See: rulegen {self.name} {HELP_ALL}"
                )

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second --cutoff or --bands, which would silently replace the first."""
        flags = list(self._flags_in(ctx, args))
        ctx.meta[HELP_ALL] = HELP_ALL in flags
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
        ctx.call_on_close(let_arrow_find_pandas)
        # A database's driver may need pandas.
        names_url = any(isinstance(value, str) and is_url(value) for value in ctx.params.values())
        if self.name in MAY_READ_NO_TABLE and not names_url:
            with without_pandas():
                return super().invoke(ctx)
        start_arrow()
        return super().invoke(ctx)
