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
from dataclasses import dataclass, field, replace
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
    binding: int = 0  # the precedence of a sign that stands between its operands
    whole: bool = False  # it gives whole numbers
    span: range = range(0)  # the whole numbers that it can give, if they are few
    names: tuple[str, ...] = ()  # the texts that it gives in place of 1, 2, 3…
    # A test of text gives true or false. It has `sql` only for where LIKE would ignore letter
    # case, and there {2} is the length of the piece.
    negated: str = ""
    like: str = ""  # the text that passes, with % for anything
    # In the typed languages, by name or under "*". There and in Excel, a date is a number of days.
    typed: Mapping[str, str] = field(default_factory=dict)
    # An operator whose result may be missing names a function, which is written around `typed`.
    # It turns days into the language's own date, and gives missing where `undefined` holds.
    function: str = ""
    undefined: str = ""
    excel: str = "{0}"
    pandas: str = ""  # where `python` neither works on Series nor takes a single column


def _arithmetic(sign: str, meaning: Callable[..., Any], binding: int, **typed: str) -> Operator:
    code = f"{{0}} {sign} {{1}}"
    shared = {"*": code}
    entry = Operator(code, ("number", "number"), meaning, code, code, shared, binding)
    return replace(entry, typed=shared | typed, excel=code.replace(" ", ""))


def _case_sensitive(test: Operator, sql: str) -> Operator:
    """Return the variant of a text test that does not ignore letter case."""
    return replace(
        test,
        written=test.written.replace("{0}", "{0} exactly"),
        negated=test.negated.replace("does not", "does not exactly"),
        takes=("exact", "piece"),
        python=test.python.replace("{0}", '({0} or "")'),
        javascript=test.javascript.replace("{0}", '({0} ?? "")'),
        sql={"*": sql},
    )


def _java_name(names: tuple[str, ...], constant: str) -> str:
    return f"java.util.List.of({json.dumps(names)[1:-1]}).get({constant}.ordinal())"


OPERATORS = {
    "plus": _arithmetic("+", operator.add, SUM),
    "minus": _arithmetic("-", operator.sub, SUM),
    # Without the conversion, Go may fuse a product with a sum and round only once.
    "times": _arithmetic("*", operator.mul, PRODUCT, Go="float64({0} * {1})"),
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
        typed={"*": "{0} / {1}"},
        function="divide",
        undefined="{1} == 0",
        excel='IF({1}=0,"",{0}/{1})',
        pandas="""_divide({0}, {1})
            def _divide(above: Any, below: Any) -> Any:
                if isinstance(below, pd.Series):
                    return above / below.mask(below == 0)
                return above / (below or nan)""",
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
        typed={"*": "{0} - {1}"},
        excel="{0}-{1}",
        pandas="({0} - {1}).dt.days",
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
        typed={
            "Java": _java_name(WEEKDAYS, "{0}.getDayOfWeek()"),
            "Go": '{0}.Format("Mon")',
            "C#": "{0}.DayOfWeek.ToString().Substring(0, 3)",
        },
        function="weekday",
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
        typed={
            "Java": _java_name(MONTHS, "{0}.getMonth()"),
            "Go": '{0}.Format("Jan")',
            "C#": '{0}.ToString("MMM", System.Globalization.CultureInfo.InvariantCulture)',
        },
        function="month",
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
        typed={"Java": "{0}.getDayOfMonth()", "Go": "float64({0}.Day())", "C#": "{0}.Day"},
        function="dayOfMonth",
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
        typed={
            "Java": "{0}.contains({1})",
            "Go": "strings.Contains({0}, {1})",
            "C#": "{0}.Contains({1})",
        },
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
        typed={
            "Java": "{0}.startsWith({1})",
            "Go": "strings.HasPrefix({0}, {1})",
            "C#": "{0}.StartsWith({1}, StringComparison.Ordinal)",
        },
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
        typed={
            "Java": "{0}.endsWith({1})",
            "Go": "strings.HasSuffix({0}, {1})",
            "C#": "{0}.EndsWith({1}, StringComparison.Ordinal)",
        },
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
        typed={"Java": "{0}.equals({1})", "*": "{0} == {1}"},
        excel="EXACT({0},{1})",
    ),
}
OPERATORS |= {
    "exactly contains": _case_sensitive(OPERATORS["contains"], "REPLACE({0}, {1}, '') <> {0}"),
    "exactly starts with": _case_sensitive(OPERATORS["starts with"], "SUBSTR({0}, 1, {2}) = {1}"),
    "exactly ends with": _case_sensitive(
        OPERATORS["ends with"], "SUBSTR({0}, LENGTH({0}) + 1 - {2}) = {1}"
    ),
    "is filled in": Operator(
        "{0} is filled in",
        ("text",),
        bool,
        '{0} != ""',
        '{0} !== ""',
        negated="{0} is blank",
        like="%",
        typed={"Java": "!{0}.isEmpty()", "*": '{0} != ""'},
        excel="LEN({0})>0",
    ),
}


def lowered(text: str) -> str:
    """Lower each letter by itself. `str.lower` turns İ into two, and a final Σ into ς."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().replace("ς", "σ")
