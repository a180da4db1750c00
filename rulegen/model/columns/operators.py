"""Every operator of a derived value: how it is written, what it means, and its spelling in code.

In a pattern, {0} and {1} are the operands. What an operator takes decides what its meaning gets:

- number: a double.
- date: a `terms.Day`.
- clock: the hour of a timestamp, or of a time of day.
- text: in lower case, and empty where it is missing.
- exact: the same, in its own letter case.
- piece: text that is written in the expression. Beside `text` it is in lower case.

Any other missing operand makes the result missing. A meaning on numbers and dates uses only the
signs of `terms.Term`, so it also serves NumPy, PMML, and SQL dialects that have no function for it.
"""

import json
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rulegen.model.columns.terms import PRODUCT, SUM

View = Literal["number", "date", "clock", "text", "exact", "piece"]
TEXT_VIEWS: tuple[View, ...] = ("text", "exact")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Operator:
    written: str
    takes: tuple[View, ...]
    meaning: Callable[..., Any]
    # In code. A pattern may be followed by lines that define the function which it calls.
    python: str
    javascript: str
    sql: Mapping[str, str] = field(default_factory=dict)  # by dialect, or under "*" for the others
    binding: int = 0  # of a sign between its operands
    whole: bool = False  # it gives whole numbers
    span: range = range(0)  # of those, where they are few
    names: tuple[str, ...] = ()  # that stand for 1, 2, 3…
    # A test of text gives true or false. It has `sql` only for where LIKE would ignore letter
    # case, and there {2} is the length of the piece.
    negated: str = ""
    like: str = ""  # the text that passes, with % for anything
    # In Java, Go and C#, whose templates define the functions, and in a spreadsheet. In both, a
    # date is a number of days.
    typed: str = "{0}"
    excel: str = "{0}"


def _sign(sign: str, meaning: Callable[..., Any], binding: int) -> Operator:
    own = f"{{0}} {sign} {{1}}"
    return Operator(
        own,
        ("number", "number"),
        meaning,
        own,
        own,
        {"*": own},
        binding,
        typed=own,
        excel=own.replace(" ", ""),
    )


OPERATORS = {
    "plus": _sign("+", operator.add, SUM),
    "minus": _sign("-", operator.sub, SUM),
    "times": _sign("*", operator.mul, PRODUCT),
    "over": Operator(
        "{0} / {1}",
        ("number", "number"),
        operator.truediv,
        python="""_divide({0}, {1})
            def _divide(above: float, below: float) -> float:
                return above / below if below else nan""",
        javascript="""divideBy({0}, {1})
            function divideBy(above, below) {
              return below === 0 ? NaN : above / below;
            }""",
        sql={"*": "{0} / NULLIF({1}, 0)"},
        binding=PRODUCT,
        typed="divide({0}, {1})",
        excel='IF({1}=0,"",{0}/{1})',
    ),
    "since": Operator(
        "{0} - {1}",
        ("date", "date"),
        lambda last, first: last.number - first.number,
        python="""_days({0}, {1})
            def _days(last: date | None, first: date | None) -> float:
                return (last - first).days if last and first else nan""",
        javascript="""countDays({0}, {1})
            function countDays(last, first) {
              return (Date.parse(last) - Date.parse(first)) / 86400000;
            }""",
        sql={
            "sqlite": "(JULIANDAY({0}) - JULIANDAY({1}))",
            "duckdb": "({0} - {1})",
            "postgres": "({0} - {1})",
            "mysql": "DATEDIFF({0}, {1})",
            "spark": "DATEDIFF({0}, {1})",
            "sqlserver": "DATEDIFF(day, {1}, {0})",
            "bigquery": "DATE_DIFF({0}, {1}, DAY)",
            "snowflake": "DATEDIFF(day, {1}, {0})",
        },
        binding=SUM,
        whole=True,
        typed="{0} - {1}",
        excel="{0}-{1}",
    ),
    "hour": Operator(
        "hour({0})", ("clock",), lambda hour: hour, "{0}", "{0}", {"*": "{0}"}, span=range(24)
    ),
    "weekday": Operator(
        "weekday({0})",
        ("date",),
        lambda day: (day.number + 6) % 7 + 1,
        python=f"""_weekday({{0}})
            def _weekday(day: date | None) -> str | None:
                names = {list(WEEKDAYS)}
                return names[day.weekday()] if day else None""",
        javascript=f"""weekdayOf({{0}})
            function weekdayOf(day) {{
              return day && {json.dumps(WEEKDAYS)}.at(new Date(day).getUTCDay() - 1);
            }}""",
        sql={  # none depends on the session's language or first day of the week
            "sqlite": "((STRFTIME('%w', {0}) + 6) % 7 + 1)",
            "duckdb": "ISODOW({0})",
            "postgres": "EXTRACT(ISODOW FROM {0})",
            "mysql": "(WEEKDAY({0}) + 1)",
            "spark": "(WEEKDAY({0}) + 1)",
            "sqlserver": "(DATEDIFF(day, CAST('0001-01-01' AS date), {0}) % 7 + 1)",
            "bigquery": "CAST(FORMAT_DATE('%u', {0}) AS INT64)",
            "snowflake": "DAYOFWEEKISO({0})",
        },
        names=WEEKDAYS,
        typed="weekday({0})",
        excel="WEEKDAY({0},2)",
    ),
    "month": Operator(
        "month({0})",
        ("date",),
        lambda day: day.month,
        python=f"""_month({{0}})
            def _month(day: date | None) -> str | None:
                names = {list(MONTHS)}
                return names[day.month - 1] if day else None""",
        javascript=f"""monthOf({{0}})
            function monthOf(day) {{
              return day && {json.dumps(MONTHS)}[new Date(day).getUTCMonth()];
            }}""",
        sql={
            "*": "EXTRACT(MONTH FROM {0})",
            "sqlite": "CAST(STRFTIME('%m', {0}) AS INTEGER)",
            "sqlserver": "MONTH({0})",
        },
        names=MONTHS,
        typed="month({0})",
        excel="MONTH({0})",
    ),
    "day": Operator(
        "day({0})",
        ("date",),
        lambda day: day.day,
        python="""_day({0})
            def _day(day: date | None) -> float:
                return day.day if day else nan""",
        javascript="""dayOf({0})
            function dayOf(day) {
              return day ? Number(day.slice(8)) : NaN;
            }""",
        sql={
            "*": "EXTRACT(DAY FROM {0})",
            "sqlite": "CAST(STRFTIME('%d', {0}) AS INTEGER)",
            "sqlserver": "DAY({0})",
        },
        span=range(1, 32),
        typed="dayOfMonth({0})",
        excel="DAY({0})",
    ),
    "contains": Operator(
        "{0} contains {1}",
        ("text", "piece"),
        operator.contains,
        "{1} in {0}",
        "{0}.includes({1})",
        negated="{0} does not contain {1}",
        like="%{1}%",
        typed="contains({0}, {1})",
        excel="ISNUMBER(FIND({1},{0}))",
    ),
    "starts with": Operator(
        "{0} starts with {1}",
        ("text", "piece"),
        str.startswith,
        "{0}.startswith({1})",
        "{0}.startsWith({1})",
        negated="{0} does not start with {1}",
        like="{1}%",
        typed="startsWith({0}, {1})",
        excel="EXACT(LEFT({0},LEN({1})),{1})",
    ),
    "ends with": Operator(
        "{0} ends with {1}",
        ("text", "piece"),
        str.endswith,
        "{0}.endswith({1})",
        "{0}.endsWith({1})",
        negated="{0} does not end with {1}",
        like="%{1}",
        typed="endsWith({0}, {1})",
        excel="EXACT(RIGHT({0},LEN({1})),{1})",
    ),
    "equals": Operator(
        "{0} equals {1}",
        ("text", "piece"),
        operator.eq,
        "{0} == {1}",
        "{0} === {1}",
        negated="{0} does not equal {1}",
        like="{1}",
        typed="oneOf({0}, {1})",
        excel="EXACT({0},{1})",
    ),
    "exactly contains": Operator(
        "{0} exactly contains {1}",
        ("exact", "piece"),
        operator.contains,
        '{1} in ({0} or "")',
        '({0} ?? "").includes({1})',
        {"*": "REPLACE({0}, {1}, '') <> {0}"},
        negated="{0} does not exactly contain {1}",
        like="%{1}%",
        typed="contains({0}, {1})",
        excel="ISNUMBER(FIND({1},{0}))",
    ),
    "exactly starts with": Operator(
        "{0} exactly starts with {1}",
        ("exact", "piece"),
        str.startswith,
        '({0} or "").startswith({1})',
        '({0} ?? "").startsWith({1})',
        {"*": "SUBSTR({0}, 1, {2}) = {1}"},
        negated="{0} does not exactly start with {1}",
        like="{1}%",
        typed="startsWith({0}, {1})",
        excel="EXACT(LEFT({0},LEN({1})),{1})",
    ),
    "exactly ends with": Operator(
        "{0} exactly ends with {1}",
        ("exact", "piece"),
        str.endswith,
        '({0} or "").endswith({1})',
        '({0} ?? "").endsWith({1})',
        {"*": "SUBSTR({0}, LENGTH({0}) + 1 - {2}) = {1}"},
        negated="{0} does not exactly end with {1}",
        like="%{1}",
        typed="endsWith({0}, {1})",
        excel="EXACT(RIGHT({0},LEN({1})),{1})",
    ),
    "is filled in": Operator(
        "{0} is filled in",
        ("text",),
        bool,
        '{0} != ""',
        '{0} !== ""',
        negated="{0} is blank",
        like="%",
        typed='!oneOf({0}, "")',
        excel="LEN({0})>0",
    ),
}


def lowered(text: str) -> str:
    """Letter by letter. Alone, `lower` makes two letters of İ, and of Σ one of two."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().replace("ς", "σ")
