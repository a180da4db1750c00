"""Every option, as one row of a table.

A row gives the Python keyword, its check, its record in the rule file, and its help.
Help names another option by its keyword in backticks, and ends with any "Default: …" sentence.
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
        "The column to predict, by name or by position from 1. Default: the last column.",
        checks.column_name,
    )
    only: Names = several(
        "COLUMNS",
        "Learn from these columns only, separated by commas. May be repeated. Default: all"
        " columns.",
    )
    ignore: Names = several(
        "COLUMNS",
        "Leave out these columns, separated by commas. * and ? are wildcards. May be repeated.",
    )
    nominal: Names = several(
        "COLUMNS", "Read these columns as categories, even if they hold numbers. May be repeated."
    )
    numeric: Names = several(
        "COLUMNS", "Read these columns as numbers, even if they look like codes. May be repeated."
    )
    missing: Sequence[str] = several(
        "TEXT",
        "Read this text, such as NA, as a missing value. COLUMN=TEXT applies to one column. May"
        " be repeated.",
        checks.markers,
    )
    derive: Sequence[str] = several(
        "NAME=EXPRESSION",
        "Compute a value that rules may test, as in 'times_usual = amount / usual'. May be"
        " repeated.",
        checks.pairs,
    )
    group: str | int | None = option(
        str,
        "COLUMN",
        "The column that marks related rows, such as a customer ID. Related rows count as one"
        " piece of evidence and are held out together. Rules never test this column.",
        checks.column_name,
    )
    time: str | int | None = option(
        str,
        "COLUMN",
        "The column that dates each row, so that rules are scored on later rows than they learn"
        " from. Rules may test its parts, such as the weekday, but not the date itself.",
        checks.column_name,
    )


@dataclass(frozen=True)
class LearnOptions(Options):
    HEADING = "Learning"

    algorithm: str = option(
        str,
        "NAME",
        "How the tree is learned: auto, id3, c45 or cart. Default: auto.",
        default="auto",
    )
    simplify: bool = switch("Learn a short, ordered list of rules instead of a tree.")
    max_depth: int | None = option(
        int,
        "N",
        "Allow at most N tests on a path of a tree, or N conditions in a rule of a list."
        " Default: no limit for a tree, and 4 for alerts.",
        checks.whole(0),
    )
    min_leaf: Any = option(
        str,
        "N",
        "Require at least N training rows for each rule, or a share of the rows such as 5%."
        " Default: chosen for the task.",
        checks.rows_or_share,
    )
    min_gain: float | None = option(
        float,
        "BITS",
        "Split only where the gain is at least this large. Gain is in bits, in Gini impurity for"
        " cart, and a share of the variance for a quantity.",
        checks.number(float, 0, 2**62, "a number of 0 or more"),
    )
    max_rules: int | None = option(
        int,
        "N",
        "Learn at most N rules. Default: chosen from the data, and at most 5 for alerts.",
        checks.whole(1),
    )
    positive: Label | None = option(
        str,
        "LABEL",
        "The class of interest, such as fraud. Rules then separate rows by their rate of this"
        " class.",
    )
    cutoff: float | None = option(
        float,
        "RATE",
        "A rule answers the `positive` class when its rate reaches this number, from 0 to 1."
        " Default: any rate above that of the whole table.",
        checks.number(float, 0, 1, "a rate from 0 to 1"),
        for_one_class=True,
        conflicts=("cost",),
    )
    bands: Any = option(
        str,
        "BANDS",
        "Assign decisions by the rate of the `positive` class, highest first. Give shares of the"
        " rows, 'decline 25%, refer 10%, approve', or rates, 'decline > 40%, refer > 15%,"
        " approve'.",
        check_bands,
        for_one_class=True,
        conflicts=(*FOR_ALERTS["conflicts"], "budget", "precision", "value", "start_from"),
    )
    budget: Any = option(
        str,
        "N",
        "Learn alerts for the `positive` class that flag at most N rows, or a share such as 2%."
        " With `time`, also N/day, N/week or N/month.",
        checks.budget_or_pace,
        **FOR_ALERTS,
    )
    precision: Any = option(
        str,
        "SHARE",
        "Learn alerts for which at least this share of the flagged rows, such as 30%, are in the"
        " `positive` class.",
        checks.share,
        **FOR_ALERTS,
    )
    value: str | int | None = option(
        str,
        "COLUMN",
        "Make alerts catch as much as possible of this column's amount, instead of as many cases"
        " as possible.",
        checks.column_name,
        **FOR_ALERTS,
    )
    start_from: Any = option(
        str,
        "RULES",
        "Keep the alert rules in this rule file, and add rules for the cases that they miss.",
        **FOR_ALERTS,
    )
    outcome: str | None = option(
        str,
        "KIND",
        "Whether the target holds classes or a quantity. Write classes or quantity. Default:"
        " detected from the target's values.",
        checks.outcome_kind,
    )
    count: str | int | None = option(
        str,
        "COLUMN",
        "For an aggregated table, the column that says how many rows each row represents.",
        checks.column_name,
    )
    weight: str | int | None = option(
        str,
        "COLUMN",
        "The column that gives each row's importance or sampling weight. Default: equal weights.",
        checks.column_name,
        conflicts=("exposure",),
    )
    exposure: str | int | None = option(
        str,
        "COLUMN",
        "The column that gives each row's exposure, such as years insured. Rules then predict"
        " the target for one unit of exposure.",
        checks.column_name,
    )
    cost: Sequence[str] = several(
        "LABEL=N",
        "Count a wrong answer for a row of class LABEL as N errors. May be repeated. Default: 1"
        " for each class.",
        checks.pairs,
    )

    order: Sequence[str] = several(
        "COLUMN=LOW,…,HIGH",
        "Give the order of a column's categories, so that rules group only neighbouring ones."
        " May be repeated.",
        checks.orders,
    )
    increasing: Names = several(
        "COLUMNS",
        "Require that the predicted rate or quantity never falls as one of these columns rises."
        " May be repeated.",
    )
    decreasing: Names = several(
        "COLUMNS",
        "Require that the predicted rate or quantity never rises as one of these columns rises."
        " May be repeated.",
    )
    split_first: str | int | None = option(
        str,
        "COLUMN",
        "Make this column the first test of the tree, or of every rule in a list.",
        checks.column_name,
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

    no_estimate: bool = switch(
        "Skip the estimate of how well the rules will score on new rows, which saves time."
    )


@dataclass(frozen=True)
class ReadOptions(Options):
    HEADING = "Reading a file"

    delimiter: str | None = option(
        str,
        "CHAR",
        "What separates the cells: one character, or the word tab or space. Default: detected.",
    )
    encoding: str | None = option(
        str,
        "NAME",
        "The file's text encoding, such as utf-8, cp1252 or gb18030. Default: detected.",
    )
    no_header: bool = switch(
        "Read the first row as data, and name the columns column1, column2 and so on."
    )
    header: int | None = option(
        int,
        "LINE",
        "The number of the line that holds the column names. Default: detected.",
        checks.whole(1),
        conflicts=("no_header",),
    )
    rows: Any = option(
        str,
        "FIRST:LAST",
        "The numbers of the first and last lines of data, as in 5:120 or 5: for the rest of the"
        " file. Default: detected.",
        checks.line_range,
    )
    sheet: str | int | None = option(
        str,
        "NAME",
        "The workbook sheet to read, by name or position. Default: the first sheet that holds a"
        " table.",
    )
    date_format: str | None = option(
        str,
        "FORMAT",
        "How dates are written, such as %d/%m/%Y. Default: detected.",
        checks.date_format,
    )
    decimal: str | None = option(
        str,
        "MARK",
        "The decimal mark in numbers, which is '.' or ','. Default: detected.",
        checks.decimal_mark,
    )
    every_row: bool = False  # no option: each row needs an answer, even a blank one or a total
    is_policy: bool = False  # no option: it is a decision table, whose header may have two rows


@dataclass(frozen=True)
class PolicyOptions(Options):
    HEADING = "Importing a policy"

    default: Label | None = option(
        str,
        "LABEL",
        "The answer for rows that no rule matches, if the policy has no ELSE or catch-all row.",
    )
    policy_header: int | None = option(
        int,
        "LINE",
        "The number of the line that holds a decision table's headings. Default: detected.",
        checks.whole(1),
    )
    policy_rows: Any = option(
        str,
        "FIRST:LAST",
        "The numbers of the first and last lines of a decision table's rules. Default: detected.",
        checks.line_range,
    )
    policy_sheet: str | int | None = option(
        str,
        "NAME",
        "The workbook sheet that holds the decision table, by name or position. Default: detected.",
    )


@dataclass(frozen=True)
class DatabaseOptions(Options):
    HEADING = "Reading a database"

    table: str | None = option(str, "NAME", "The table to read from a database URL.")
    query: str | None = option(
        str, "SQL", "A SELECT statement whose result is read instead of a `table`."
    )


@dataclass(frozen=True)
class EmitOptions(Options):
    HEADING = "Output"

    layout: str | None = option(
        str,
        "NAME",
        "Write a tree's code as flat rules or as nested tests: flat or nested. Default: chosen"
        " by the tree's shape.",
    )
    template: Any = option(
        str, "FILE", "Write the rules with your own Jinja template instead of a built-in format."
    )
    sort: str | None = option(
        str,
        "KEY",
        "Sort a listing by coverage, accuracy, lift, mean or order, which is the order in the"
        " rule file. Default: chosen for the task.",
    )
    only_class: Label | None = option(
        str, "LABEL", "List only the rules that answer LABEL. Default: all rules."
    )
    holdout: Any = option(
        str,
        "FILE",
        "Also score the rules on unseen rows: another table, or a share such as 25% to keep out"
        " of learning.",
    )
    dialect: str | None = option(
        str,
        "NAME",
        "The SQL dialect: sqlite, duckdb, postgres, mysql, spark, sqlserver, bigquery or"
        " snowflake. Default: portable SQL.",
    )
    untyped: bool = switch(
        "Write SQL for a table that stores its numbers, booleans and dates as text."
    )
    rename: Sequence[tuple[str, str]] = several(
        "OLD=NEW",
        "Refer to the column OLD as NEW in SQL, where the database names it differently. May be"
        " repeated.",
        checks.renames,
    )
    lowercase_names: bool = switch("Write column names in lower case in SQL.")
    select: str | None = option(
        str,
        "TABLE",
        "Write a whole SELECT statement that adds prediction, confidence and rule_id to the rows"
        " of TABLE.",
    )
    view: str | None = option(
        str, "NAME", "Write SQL that creates a view with this name from the `select` statement."
    )
    as_name: str | None = option(
        str,
        "NAME",
        "Name the added columns NAME, NAME_confidence and NAME_rule_id. Default: prediction,"
        " confidence and rule_id.",
    )
    reasons: bool = switch(
        "Add a reason column with each rule's name, or its conditions if it has no name."
    )
    package: str | None = option(
        str,
        "NAME",
        "The package or namespace of Java, Go or C# code. Default: chosen for the language.",
    )
    # Not options, but what the caller has found out.
    unseen: Sample | None = None  # the holdout, for each rule and fallback
    file_stem: str | None = None  # of the file that is written
    width: int = 100
    colour: bool = False


@dataclass(frozen=True)
class EditOptions(Options):
    HEADING = "Editing"

    move: Sequence[str] = several(
        "COLUMN=OLD:NEW",
        "Move a threshold in every rule that uses it, as in age=35.5:35. May be repeated.",
        checks.pairs,
    )
    answer: Sequence[str] = several(
        "ID=ANSWER", "Change a rule's answer, as in R3=decline. May be repeated.", checks.pairs
    )
    add: Sequence[str] = several(
        "RULE",
        "Add a rule that is tried before the others, as in 'age < 18 and job = none -> no'. May"
        " be repeated.",
    )
    drop: Sequence[str] = several(
        "ID", "Remove a rule from a list, or a rule that was added to a tree. May be repeated."
    )
    split: Sequence[str] = several(
        "ID=COLUMN[:AT]",
        "Split a rule or inner node of a tree on a column, as in R3=age:20,40,missing or"
        " 'N2=job:a,b|c'. May be repeated.",
        checks.pairs,
    )
    grow: Sequence[str] = several(
        "ID",
        "Replace a rule or inner node of a tree with a newly learned subtree. May be repeated.",
    )
    merge: Sequence[str] = several(
        "IDS",
        "Merge part of a tree into one rule. Name rules, as in R3,R4, or an inner node, as in"
        " N2. May be repeated.",
    )
    cutoff: float | None = option(
        float,
        "RATE",
        "Change the rate, from 0 to 1, at which a rule answers the positive class.",
        checks.number(float, 0, 1, "a rate from 0 to 1"),
    )
    name: Sequence[str] = several(
        "ID=TEXT", "Give a rule a name, as in 'R3=Young renters'. May be repeated.", checks.pairs
    )
    note: Sequence[str] = several(
        "ID=TEXT", "Attach a note to a rule. May be repeated.", checks.pairs
    )
    on_unknown: Label | None = option(
        str,
        "LABEL",
        "The answer for a row with a category that was not seen in training, or with a missing"
        " value where training had none. Default: the rules' own fallback.",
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
