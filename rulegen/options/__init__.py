"""Every option, as one row of a table.

A row gives the Python keyword, its check, its record in the rule file, and the help of its flag.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any, Self

from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Sample
from rulegen.model.recipe import Recipe
from rulegen.options import checks
from rulegen.options.bands import check_bands
from rulegen.options.rows import Options, option, several, switch, table

Names = Sequence[str | int]
FOR_ALERTS: dict[str, Any] = {
    "for_one_class": True,
    "conflicts": ("algorithm", "simplify", "min_gain", "cutoff", "cost"),
}


@dataclass(frozen=True)
class ColumnOptions(Options):
    HEADING = "Columns"

    target: str | int | None = option(
        str,
        "COLUMN",
        "What to predict: a name, or a position from 1. Default: the last.",
        checks.column_name,
    )
    only: Names = several("COLUMNS", "Learn from these alone. Repeat it, or use commas.")
    ignore: Names = several("COLUMNS", "Leave these out. * and ? are wildcards.")
    nominal: Names = several("COLUMNS", "Read these as categories.")
    numeric: Names = several("COLUMNS", "Read these as numbers.")
    missing: Sequence[str] = several(
        "TEXT",
        "One more way of writing a missing value; COLUMN=TEXT in one column. May be repeated.",
        checks.markers,
    )
    derive: Sequence[str] = several(
        "NAME=EXPRESSION",
        "Offer a value of your own, as in 'times_usual = amount / usual'. May be repeated.",
        checks.pairs,
    )
    group: str | int | None = option(
        str,
        "COLUMN",
        "Rows with one value here are one piece of evidence, and tested together. It is no input.",
        checks.column_name,
    )
    time: str | int | None = option(
        str,
        "COLUMN",
        "It dates each row, so tests are on later rows. It is never cut, but its parts are used.",
        checks.column_name,
    )


@dataclass(frozen=True)
class LearnOptions(Options):
    HEADING = "Learning"

    algorithm: str = option(str, "NAME", "auto (the default), id3, c45 or cart.", default="auto")
    simplify: bool = switch("A short ordered list instead of a tree.")
    max_depth: int | None = option(
        int, "N", "At most N tests from the root to a leaf.", checks.whole(0)
    )
    min_leaf: Any = option(
        str,
        "N",
        "At least N training rows for each rule, or a share such as 5%.",
        checks.rows_or_share,
    )
    min_gain: float | None = option(
        float,
        "BITS",
        "Split only for at least this gain.",
        checks.number(float, 0, 2**62, "a number of 0 or more"),
    )
    max_rules: int | None = option(
        int, "N", "The best tree or list with at most N rules.", checks.whole(1)
    )
    positive: Label | None = option(str, "LABEL", "Find segments by their rate of this class.")
    cutoff: float | None = option(
        float,
        "RATE",
        "The rate at which a rule answers the positive class. Default: the table's.",
        checks.number(float, 0, 1, "a rate from 0 to 1"),
        for_one_class=True,
        conflicts=("cost",),
    )
    bands: Any = option(
        str,
        "BANDS",
        "Decisions from the highest rate down: 'decline 25%, refer 10%, approve' by share, or"
        " 'decline > 40%, refer > 15%, approve' by rate.",
        check_bands,
        for_one_class=True,
        conflicts=(*FOR_ALERTS["conflicts"], "budget", "precision", "value", "start_from"),
    )
    budget: Any = option(
        str,
        "N",
        "Alerts: catch the most while flagging at most a share such as 2%, N rows, or with a"
        " time column N/day, N/week or N/month.",
        checks.budget_or_pace,
        **FOR_ALERTS,
    )
    precision: Any = option(
        str,
        "SHARE",
        "Alerts: catch the most while at least this share of them are cases.",
        checks.share,
        **FOR_ALERTS,
    )
    value: str | int | None = option(
        str, "COLUMN", "Alerts: catch the most of this amount.", checks.column_name, **FOR_ALERTS
    )
    start_from: Any = option(
        str,
        "RULES",
        "Alerts: keep the rules of this file, and add rules for what they miss.",
        **FOR_ALERTS,
    )
    outcome: str | None = option(
        str, "KIND", "classes or quantity. Default: by the target's values.", checks.outcome_kind
    )
    count: str | int | None = option(
        str, "COLUMN", "Each row stands for this many.", checks.column_name
    )
    weight: str | int | None = option(
        str,
        "COLUMN",
        "Each row's importance, or sampling weight.",
        checks.column_name,
        conflicts=("exposure",),
    )
    exposure: str | int | None = option(
        str,
        "COLUMN",
        "Learn the target's rate for one unit of this, such as a year.",
        checks.column_name,
    )
    cost: Sequence[str] = several(
        "LABEL=N",
        "Missing a true LABEL costs N, where other errors cost 1. May be repeated.",
        checks.pairs,
    )

    order: Sequence[str] = several(
        "COLUMN=LOW,…,HIGH",
        "Test this column only by unbroken runs of these values.",
        checks.orders,
    )
    increasing: Names = several(
        "COLUMNS", "The rate or quantity never falls as one of these rises."
    )
    decreasing: Names = several("COLUMNS", "It never rises as one of these does.")
    split_first: str | int | None = option(
        str, "COLUMN", "Test this column first.", checks.column_name
    )

    @property
    def wants_alerts(self) -> bool:
        return bool(self.given.keys() & {"budget", "precision", "value", "start_from"})

    def for_table(self, rows: int) -> Self:
        """Turn a `min_leaf` that is a share into a number of rows."""
        if not isinstance(self.min_leaf, str):
            return self
        return replace(self, min_leaf=math.ceil(Fraction(self.min_leaf[:-1]) * rows / 100))


def recipe_of(options: LearnOptions, columns: ColumnOptions) -> Recipe:
    given = vars(options) | vars(columns)
    recorded = {field.name: given[field.name] for field in fields(Recipe) if field.name in given}
    return Recipe(**recorded, target_by_default=columns.target is None)


@dataclass(frozen=True)
class EstimateOptions(Options):
    HEADING = "Learning"

    no_estimate: bool = switch("Save time: do not estimate the score on new rows.")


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
        checks.whole(1),
        conflicts=("no_header",),
    )
    rows: Any = option(
        str,
        "FIRST:LAST",
        "The lines of the file that hold the data. Either may be left out.",
        checks.line_range,
    )
    sheet: str | int | None = option(str, "NAME", "A workbook's sheet, by name or position.")
    date_format: str | None = option(str, "FORMAT", "Such as %d/%m/%Y.", checks.date_format)
    decimal: str | None = option(
        str, "MARK", "The decimal mark: a point or a comma.", checks.decimal_mark
    )
    every_row: bool = False  # no option: each row needs an answer, even a blank one or a total
    is_policy: bool = False  # no option: it is a decision table, whose header may have two rows


@dataclass(frozen=True)
class PolicyOptions(Options):
    HEADING = "Importing a policy"

    default: Label | None = option(
        str, "LABEL", "The answer where the policy has no ELSE, or no last row for all other cases."
    )
    policy_header: int | None = option(
        int, "LINE", "The line of a decision table that has its headings.", checks.whole(1)
    )
    policy_rows: Any = option(
        str, "FIRST:LAST", "The lines of a decision table that hold its rules.", checks.line_range
    )
    policy_sheet: str | int | None = option(
        str, "NAME", "The sheet that holds the decision table, by name or position."
    )


@dataclass(frozen=True)
class DatabaseOptions(Options):
    HEADING = "Reading a database"

    table: str | None = option(str, "NAME", "The table, where the source is a database URL.")
    query: str | None = option(str, "SQL", "A SELECT to read instead of a table.")


@dataclass(frozen=True)
class EmitOptions(Options):
    HEADING = "Output"

    layout: str | None = option(str, "NAME", "flat or nested. Default: whichever reads better.")
    template: Any = option(str, "FILE", "Your own Jinja template.")
    sort: str | None = option(str, "KEY", "Listings: coverage, accuracy, lift, mean or order.")
    only_class: Label | None = option(str, "LABEL", "Listings: only the rules that answer LABEL.")
    holdout: Any = option(
        str, "FILE", "Figures on unseen rows too: a file, or a share such as 25% to keep back."
    )
    dialect: str | None = option(
        str,
        "NAME",
        "SQL: sqlite, duckdb, postgres, mysql, spark, sqlserver, bigquery or snowflake. Default:"
        " portable.",
    )
    untyped: bool = switch("SQL: add guards for a table that was loaded as raw text.")
    rename: Sequence[tuple[str, str]] = several(
        "OLD=NEW", "SQL: a column's name in the database. May be repeated.", checks.renames
    )
    lowercase_names: bool = switch("SQL: the database has the names in lower case.")
    select: str | None = option(
        str, "TABLE", "SQL: a statement that adds prediction, confidence and rule_id to TABLE."
    )
    view: str | None = option(str, "NAME", "SQL: create this view of the statement.")
    as_name: str | None = option(
        str, "NAME", "Call the added columns NAME, NAME_confidence, NAME_rule_id."
    )
    reasons: bool = switch("Also add a column reason: the rule's name, or else its conditions.")
    package: str | None = option(str, "NAME", "Java, Go and C#: the package or namespace.")
    # Not options, but what the caller has found out.
    unseen: Sample | None = None  # the holdout, for each rule and fallback
    file_stem: str | None = None  # of the file that is written
    width: int = 100
    colour: bool = False


@dataclass(frozen=True)
class EditOptions(Options):
    HEADING = "Editing"

    move: Sequence[str] = several(
        "COLUMN=OLD:NEW", "Shift a threshold, wherever it stands.", checks.pairs
    )
    answer: Sequence[str] = several("ID=ANSWER", "Change a rule's answer.", checks.pairs)
    add: Sequence[str] = several(
        "RULE", "A rule to try first, as in 'age < 18 and job = none -> no'."
    )
    drop: Sequence[str] = several("ID", "Take a rule out of a list, or an added one off a tree.")
    split: Sequence[str] = several(
        "ID=COLUMN[:AT]",
        "Split a tree's rule or inner node, as in R3=age:20,40,missing or 'N2=job:a,b|c'.",
        checks.pairs,
    )
    grow: Sequence[str] = several("ID", "Learn a subtree in place of this rule or inner node.")
    merge: Sequence[str] = several(
        "IDS", "Cut a tree back to the node that holds these: R3,R4 or N2."
    )
    cutoff: float | None = option(
        float,
        "RATE",
        "A new rate at which rules answer the positive class.",
        checks.number(float, 0, 1, "a rate from 0 to 1"),
    )
    name: Sequence[str] = several("ID=TEXT", "Name a rule.", checks.pairs)
    note: Sequence[str] = several("ID=TEXT", "Give a rule a note.", checks.pairs)
    on_unknown: Label | None = option(
        str, "LABEL", "The answer for a new value, or a blank where training had none."
    )


ESTIMATE = table(EstimateOptions)
HOLDOUT = table(EmitOptions, "holdout")
ON_UNKNOWN = table(EditOptions, "on_unknown")
# What reading a policy takes, beside the options of reading its table.
IMPORTING = (
    table(ColumnOptions, "target", "nominal", "numeric", "missing")
    | table(LearnOptions, "positive", "outcome", "count", "weight", "exposure", "cost")
    | table(EmitOptions, "dialect", "as_name")
    | table(PolicyOptions)
)
SQL_NAMES = table(EmitOptions, "dialect", "untyped", "rename", "lowercase_names")
