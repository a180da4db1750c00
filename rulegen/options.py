"""Every option, as one row of a table.

A row gives the flag and its help, the Python keyword, the check, and the record in the rule file.
"""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import wraps
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar, cast

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns import Label, as_text, clean, date_format_problem
from rulegen.model.constraints import join_values
from rulegen.model.outcomes import Sample

Check = Callable[[Any, str], Any]  # given a value and its flag, the value to keep
Function = TypeVar("Function", bound=Callable[..., Any])
Names = Sequence[str | int]


@dataclass(frozen=True)
class Option:
    typed: Any  # the type that the command line gives
    metavar: str | None
    help: str
    check: Check | None = None
    needs: tuple[str, str] | None = None  # another option, and the message for its absence
    conflicts: tuple[str, ...] = ()  # options of its group that cannot be given with it
    flag: str = ""  # by default, the name with dashes
    default: Any = None
    heading: str = ""  # in --help


def option(*row: Any, **more: Any) -> Any:
    found = Option(*row, **more)
    return field(default=found.default, metadata={"option": found})


def switch(help: str) -> Any:
    return option(bool, None, help, lambda value, flag: bool(value), default=False)


def several(metavar: str, help: str, check: Check | None = None, **more: Any) -> Any:
    return option(list[str], metavar, help, check or _texts, default=(), **more)


def _texts(value: Any, flag: str) -> tuple[str, ...]:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if many else [value]))


def _markers(value: Any, flag: str) -> tuple[str, ...]:
    return tuple(sorted(set(map(clean, _texts(value, flag)))))


def _number(kind: type, low: float, high: float, wanted: str) -> Check:
    def check(value: Any, flag: str) -> Any:
        if (
            not isinstance(value, Integral if kind is int else Real)
            or not low <= float(value) <= high
        ):
            raise RulegenError(f"{flag} needs {wanted}, not {quoted(value)}.")
        return kind(value)  # NumPy's numbers are not JSON

    return check


def _whole(low: int) -> Check:
    return _number(int, low, 2**62, f"a whole number of {low} or more")


def _rows_or_share(value: Any, flag: str) -> int | str:
    text = value.replace(" ", "") if isinstance(value, str) else ""
    if re.fullmatch(r"[0-9]*\.?[0-9]+%", text) and 0 < float(text[:-1]) <= 100:
        return text
    check = _number(int, 1, 2**62, "a whole number of 1 or more, or a share such as 5%")
    return int(check(int(text[:20]) if text.isdecimal() else value, flag))


def _line_range(value: Any, flag: str) -> tuple[int, int]:
    text = value if isinstance(value, str) else ":".join(map(str, _texts(value, flag)))
    if found := re.fullmatch(" *([0-9]{0,19}) *: *([0-9]{0,19}) *", text):
        first, last = int(found[1] or 1), int(found[2] or 2**62)
        if 1 <= first <= last:
            return first, last
    raise RulegenError(f"{flag} needs FIRST:LAST, as in 5:120 or 5:, not {quoted(value)}.")


def _column_name(value: Any, flag: str) -> Any:
    if not isinstance(value, str | Integral):
        raise RulegenError(
            f"{flag[2:]} is the name of a column. For arrays, use rulegen.RuleClassifier or"
            " RuleRegressor."
        )
    return value


def _outcome_kind(value: Any, flag: str) -> str:
    if value not in ("classes", "quantity"):
        raise RulegenError(f"{flag} is classes or quantity, not {quoted(value)}.")
    return str(value)


def _pairs(value: Any, flag: str) -> tuple[str, ...]:
    """NAME=VALUE texts, which from Python may be a dict."""
    if isinstance(value, Mapping):
        return tuple(f"{name}={own}" for name, own in value.items())
    return _texts(value, flag)


def _orders(value: Any, flag: str) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = {
            k: v if isinstance(v, str) else join_values(map(as_text, v)) for k, v in value.items()
        }
    return _pairs(value, flag)


def _date_format(value: str, flag: str) -> str:
    if value and (problem := date_format_problem(value)):
        raise RulegenError(f"{flag}: {problem}")
    return value


def _decimal_mark(value: str, flag: str) -> str:
    if value not in (".", ","):
        raise RulegenError(f"{flag} is '.' or ',', not {quoted(value)}.")
    return value


def _renames(value: Any, flag: str) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        return tuple(value.items())
    pairs = tuple(p.rpartition("=")[::2] if isinstance(p, str) else p for p in value)
    if not all(old and new for old, new in pairs):
        raise RulegenError(f"{flag} needs OLD=NEW, as in {flag} 'Net pay=net_pay'.")
    return pairs


@dataclass(frozen=True)
class Options:
    """A group of options."""

    HEADING: ClassVar[str]

    def __post_init__(self) -> None:
        rows = table(type(self))
        for name, row in rows.items():
            if (value := getattr(self, name)) is row.default:
                continue
            if row.check:
                object.__setattr__(self, name, row.check(value, row.flag))
            if row.needs and getattr(self, row.needs[0]) is None:
                raise RulegenError(row.needs[1])
            for other in self.given.keys() & set(row.conflicts) if name in self.given else ():
                raise RulegenError(
                    f"{row.flag} does not go with {rows[other].flag}. Leave one out."
                )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From those of these keywords that belong to this group. None means the default."""
        return cls(**{name: given[name] for name in table(cls) if given.get(name) is not None})

    @property
    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, in the form that a rule file records."""
        found = {}
        for name, row in table(type(self)).items():
            value = getattr(self, name)
            if value is not None and (row.default is None or value != row.default):
                found[name] = list(value) if isinstance(value, tuple) else value
        return found


def table(group: type[Options], *names: str) -> dict[str, Option]:
    """The rows of a group by name: all, or just these."""
    rows = {}
    for own in fields(group):
        if own.metadata and (own.name in names or not names):
            row, flag = own.metadata["option"], "--" + own.name.replace("_", "-")
            rows[own.name] = replace(row, flag=row.flag or flag, heading=group.HEADING)
    return rows


@dataclass(frozen=True)
class ColumnOptions(Options):
    HEADING = "Columns"

    target: str | int | None = option(
        str,
        "COLUMN",
        "What to predict: a name, or a position from 1. Default: the last.",
        _column_name,
    )
    only: Names = several("COLUMNS", "Learn from these alone. Repeat it, or use commas.")
    ignore: Names = several("COLUMNS", "Leave these out. * and ? are wildcards.")
    nominal: Names = several("COLUMNS", "Read these as categories.")
    numeric: Names = several("COLUMNS", "Read these as numbers.")
    missing: Sequence[str] = several(
        "TEXT",
        "One more way of writing a missing value; COLUMN=TEXT in one column. May be repeated.",
        _markers,
    )


@dataclass(frozen=True)
class LearnOptions(Options):
    HEADING = "Learning"

    algorithm: str = option(str, "NAME", "auto (the default), id3, c45 or cart.", default="auto")
    simplify: bool = switch("A short ordered list instead of a tree.")
    max_depth: int | None = option(int, "N", "At most N tests from the root to a leaf.", _whole(0))
    min_leaf: Any = option(
        str, "N", "At least N training rows for each rule, or a share such as 5%.", _rows_or_share
    )
    min_gain: float | None = option(
        float,
        "BITS",
        "Split only for at least this gain.",
        _number(float, 0, 2**62, "a number of 0 or more"),
    )
    max_rules: int | None = option(
        int, "N", "The best tree or list with at most N rules.", _whole(1)
    )
    positive: Label | None = option(str, "LABEL", "Find segments by their rate of this class.")
    cutoff: float | None = option(
        float,
        "RATE",
        "The rate at which a rule answers --positive. Default: the table's.",
        _number(float, 0, 1, "a rate from 0 to 1"),
        needs=("positive", "--cutoff is a rate of one class. Name it with --positive LABEL."),
        conflicts=("cost",),
    )
    outcome: str | None = option(
        str, "KIND", "classes or quantity. Default: by the target's values.", _outcome_kind
    )
    count: str | int | None = option(str, "COLUMN", "Each row stands for this many.", _column_name)
    weight: str | int | None = option(
        str,
        "COLUMN",
        "Each row's importance, or sampling weight.",
        _column_name,
        conflicts=("exposure",),
    )
    exposure: str | int | None = option(
        str, "COLUMN", "Learn the target's rate for one unit of this, such as a year.", _column_name
    )
    cost: Sequence[str] = several(
        "LABEL=N",
        "Missing a true LABEL costs N, where other errors cost 1. May be repeated.",
        _pairs,
    )

    order: Sequence[str] = several(
        "COLUMN=LOW,…,HIGH", "Test this column only by unbroken runs of these values.", _orders
    )
    increasing: Names = several(
        "COLUMNS", "The rate or quantity never falls as one of these rises."
    )
    decreasing: Names = several("COLUMNS", "It never rises as one of these does.")
    split_first: str | int | None = option(str, "COLUMN", "Test this column first.", _column_name)

    def for_table(self, rows: int) -> Self:
        """With a share of the rows as a number of them."""
        if not isinstance(self.min_leaf, str):
            return self
        return replace(self, min_leaf=math.ceil(Fraction(self.min_leaf[:-1]) * rows / 100))


@dataclass(frozen=True)
class ReadOptions(Options):
    HEADING = "Reading a file"

    delimiter: str | None = option(str, "CHAR", "A character, tab or space.")
    encoding: str | None = option(str, "NAME", "Such as utf-8, cp1252 or gb18030.")
    no_header: bool = switch("The first row is data. Columns are column1, column2...")
    header: int | None = option(
        int,
        "LINE",
        "The line of the file that names the columns.",
        _whole(1),
        conflicts=("no_header",),
    )
    rows: Any = option(
        str,
        "FIRST:LAST",
        "The lines of the file that hold the data. Either may be left out.",
        _line_range,
    )
    sheet: str | int | None = option(str, "NAME", "A workbook's sheet, by name or position.")
    date_format: str | None = option(str, "FORMAT", "Such as %d/%m/%Y.", _date_format)
    decimal: str | None = option(
        str, "MARK", "The decimal mark: a point or a comma.", _decimal_mark
    )


@dataclass(frozen=True)
class DatabaseOptions(Options):
    HEADING = "Reading a database"

    table: str | None = option(str, "NAME", "The table, where the source is a database URL.")
    query: str | None = option(str, "SQL", "A SELECT to read instead of a table.")


@dataclass(frozen=True)
class EmitOptions(Options):
    HEADING = "Output"

    layout: str | None = option(str, "NAME", "flat or nested. Default: flat up to 50 rules.")
    template: Any = option(str, "FILE", "Your own Jinja template.")
    sort: str | None = option(str, "KEY", "Listings: coverage, accuracy, lift, mean or order.")
    only_class: Label | None = option(
        str, "LABEL", "Listings: only the rules that answer LABEL.", flag="--class"
    )
    holdout: Any = option(str, "FILE", "Listings: each rule's figures on these unseen rows too.")
    dialect: str | None = option(
        str,
        "NAME",
        "SQL: sqlite, duckdb, postgres, mysql, spark, sqlserver, bigquery or snowflake. Default:"
        " portable.",
    )
    untyped: bool = switch("SQL: add guards for a table that was loaded as raw text.")
    rename: Sequence[tuple[str, str]] = several(
        "OLD=NEW", "SQL: a column's name in the database. May be repeated.", _renames
    )
    lowercase_names: bool = switch("SQL: the database has the names in lower case.")
    select: str | None = option(
        str, "TABLE", "SQL: a statement that adds prediction, confidence and rule_id to TABLE."
    )
    view: str | None = option(str, "NAME", "SQL: create this view of the --select statement.")
    as_name: str | None = option(
        str, "NAME", "Call the added columns NAME, NAME_confidence, NAME_rule_id.", flag="--as"
    )
    # Not options, but what the caller has found out.
    unseen: Sample | None = None  # the holdout, for each rule and fallback
    width: int = 100
    colour: bool = False


@dataclass(frozen=True)
class EditOptions(Options):
    HEADING = "Editing"

    move: Sequence[str] = several(
        "COLUMN=OLD:NEW", "Shift a threshold, wherever it stands.", _pairs
    )
    answer: Sequence[str] = several("ID=ANSWER", "Change a rule's answer.", _pairs)
    add: Sequence[str] = several(
        "RULE", "A rule to try first, as in 'age < 18 and job = none -> no'."
    )
    cutoff: float | None = option(
        float,
        "RATE",
        "A new rate at which rules answer the positive class.",
        _number(float, 0, 1, "a rate from 0 to 1"),
    )
    name: Sequence[str] = several("ID=TEXT", "Name a rule.", _pairs)
    note: Sequence[str] = several("ID=TEXT", "Give a rule a note.", _pairs)
    on_unknown: Label | None = option(
        str, "LABEL", "The answer for a new value, or a blank where training had none."
    )


ON_UNKNOWN = table(EditOptions, "on_unknown")
SQL_NAMES = table(EmitOptions, "dialect", "untyped", "rename", "lowercase_names")


def add_parameters(function: Function, added: Iterable[inspect.Parameter]) -> Function:
    """Show these in the signature, in place of the function's `**given`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    new = [parameter for parameter in added if parameter.name not in signature.parameters]
    function.__signature__ = signature.replace(parameters=own + new)  # type: ignore[attr-defined]
    return function


def keywords(*tables: Mapping[str, Option]) -> Callable[[Function], Function]:
    """Give a function these options, which it receives in its `**given`."""
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=row.default)
        for rows in tables
        for name, row in rows.items()
    ]

    def decorate(function: Function) -> Function:
        signature = inspect.signature(add_parameters(function, added))

        @wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            signature.bind(*args, **given)  # a misspelt keyword is a TypeError, as usual
            return function(*args, **given)

        return cast(Function, checked)

    return decorate
