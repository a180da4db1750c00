"""Groups of options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from rulegen.errors import RulegenError

Command = Callable[..., None]


def flag(
    panel: str, name: str, kind: Any, metavar: str | None, help: str, spelt: str = ""
) -> inspect.Parameter:
    option = typer.Option(
        spelt or "--" + name.replace("_", "-"),
        metavar=metavar,
        help=help,
        rich_help_panel=panel,
        show_default=False,
    )
    annotation = Annotated[bool, option] if kind is bool else Annotated[kind | None, option]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=annotation,
    )


def group(panel: str, *flags: tuple[Any, ...]) -> list[inspect.Parameter]:
    return [flag(panel, *each) for each in flags]


def taking(*groups: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """Give a command these options, which it receives in its `**given`."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        everything = [*own, *(parameter for flags in groups for parameter in flags)]
        command.__signature__ = inspect.Signature(everything)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in everything}
        return command

    return decorate


COLUMNS = group(
    "Columns",
    ("target", str, "COLUMN", "What to predict: a name, or a position from 1. Default: the last."),
    ("only", list[str], "COLUMNS", "Learn from these alone. Repeat it, or use commas."),
    ("ignore", list[str], "COLUMNS", "Leave these out."),
    ("nominal", list[str], "COLUMNS", "Read these as categories."),
    ("numeric", list[str], "COLUMNS", "Read these as numbers."),
    ("missing", list[str], "TEXT", "One more way of writing a missing value. May be repeated."),
)
LIMITS = group(
    "Learning",
    ("max_depth", int, "N", "At most N tests from the root to a leaf."),
    ("min_leaf", int, "N", "At least N training rows for each rule."),
    ("min_gain", float, "BITS", "Split only for at least this gain."),
)
LEARNING = (
    group(
        "Learning",
        ("algorithm", str, "NAME", "auto (the default), id3, c45 or cart."),
        ("simplify", bool, None, "A short ordered list instead of a tree."),
        ("max_rules", int, "N", "The best tree or list with at most N rules."),
        ("positive", str, "LABEL", "Find segments by their rate of this class."),
        (
            "cutoff",
            float,
            "RATE",
            "The rate at which a rule answers --positive. Default: the table's.",
        ),
    )
    + LIMITS
)
READING = group(
    "Reading a file",
    ("delimiter", str, "CHAR", "A character, tab or space."),
    ("encoding", str, "NAME", "Such as utf-8, cp1252 or gb18030."),
    ("no_header", bool, None, "The first row is data. Columns are column1, column2..."),
    ("sheet", str, "NAME", "A workbook's sheet, by name or position."),
    ("date_format", str, "FORMAT", "Such as %d/%m/%Y."),
    ("decimal", str, "MARK", "The decimal mark: a point or a comma."),
)
DATABASE = group(
    "Reading a database",
    ("table", str, "NAME", "The table, where the source is a database URL."),
    ("query", str, "SQL", "A SELECT to read instead of a table."),
)
SQL_NAMES = group(
    "SQL",
    (
        "dialect",
        str,
        "NAME",
        (
            "sqlite, duckdb, postgres, mysql, spark, sqlserver, bigquery or snowflake. Default:"
            " portable."
        ),
    ),
    ("untyped", bool, None, "Add guards for a table that was loaded as raw text."),
    ("rename", list[str], "OLD=NEW", "A column's name in the database. May be repeated."),
    ("lowercase_names", bool, None, "The database has the names in lower case."),
)
SQL_STATEMENT = group(
    "SQL",
    ("select", str, "TABLE", "A statement that adds prediction, confidence and rule_id to TABLE."),
    ("view", str, "NAME", "Create this view of the --select statement."),
    ("as_name", str, "NAME", "Call the added columns NAME, NAME_confidence, NAME_rule_id.", "--as"),
)
LISTING = group(
    "Listings",
    ("sort", str, "KEY", "coverage, accuracy, lift or order."),
    ("only_class", str, "LABEL", "Only the rules that answer LABEL.", "--class"),
    ("holdout", str, "FILE", "Show each rule's figures on these unseen rows too."),
)


def renames(given: dict[str, Any]) -> dict[str, Any]:
    """The options, with OLD=NEW pairs as a mapping."""
    pairs = [text.rpartition("=") for text in given["rename"] or ()]
    if not all(old and new for old, _, new in pairs):
        raise RulegenError("--rename needs OLD=NEW, as in --rename 'Net pay=net_pay'.")
    return given | {"rename": {old: new for old, _, new in pairs}}


def refuse_unused(given: dict[str, Any], flags: list[inspect.Parameter], why: str) -> None:
    for parameter in flags:
        if given[parameter.name] is not parameter.default and given[parameter.name] != []:
            raise RulegenError(f"--{parameter.name.replace('_', '-')} {why}")
