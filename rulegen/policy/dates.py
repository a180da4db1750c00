"""The parts of a date, as each engine numbers and names them."""

from sqlglot import exp

from rulegen.interface import option_name
from rulegen.model.columns.operators import MONTHS, WEEKDAYS
from rulegen.sql.statement import Node, Statement

FROM_SUNDAY = (*WEEKDAYS[-1:], *WEEKDAYS[:-1])
# For each part of a date: its operator, the names that this gives, and SQL's number for the first.
PARTS: dict[str, tuple[str, tuple[str, ...], int]] = {
    "hour": ("hour", (), 0),
    "day": ("day", (), 0),
    "month": ("month", MONTHS, 1),
    "isodow": ("weekday", WEEKDAYS, 1),
    "dow": ("weekday", FROM_SUNDAY, 0),
    "dayofweek": ("weekday", FROM_SUNDAY, 1),
    "weekday": ("weekday", WEEKDAYS, 0),
}
PART_FUNCTIONS: dict[type, str] = {exp.Hour: "hour", exp.Day: "day", exp.DayOfMonth: "day"}
PART_FUNCTIONS |= {exp.Month: "month", exp.Year: "year", exp.DayOfWeekIso: "isodow"}
PART_FORMATS = {"%H": "hour", "%d": "day", "%m": "month", "%Y": "year", "%w": "dow"}
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
# For each format: the operator, and the text that SQL gives for each of the operator's values.
TEXTS: dict[str, tuple[str, dict[str, str]]] = {
    "%A": ("weekday", dict(zip(WEEKDAYS, DAY_NAMES))),
    "%a": ("weekday", dict(zip(WEEKDAYS, WEEKDAYS))),
    "%B": ("month", dict(zip(MONTHS, MONTH_NAMES))),
    "%b": ("month", dict(zip(MONTHS, MONTHS))),
    "%w": ("weekday", {day: str(number) for number, day in enumerate(FROM_SUNDAY)}),
    "%m": ("month", {month: f"{number:02}" for number, month in enumerate(MONTHS, 1)}),
}


def date_part(statement: Statement, node: Node) -> str | None:
    """Return the part of a date that the node takes as a number, if its numbering is certain."""
    dialect = statement.dialect.name
    counts_from_one = dialect in ("mysql", "spark", "bigquery")
    is_weekday = isinstance(node, exp.Anonymous) and node.name.lower() == "weekday"
    if dialect == "portable" and (is_weekday or isinstance(node, exp.DayOfWeek)):
        raise statement.refuse(
            node,
            "engines number the weekdays differently. Name your engine with"
            f" {option_name('dialect')}.",
        )
    if isinstance(node, exp.DayOfWeek):
        return "dayofweek" if counts_from_one else "dow"
    if is_weekday:
        return "weekday" if counts_from_one else None
    if isinstance(node, exp.Extract):
        part = node.name.lower()
        if dialect == "portable" and part in ("dow", "dayofweek"):
            return date_part(statement, exp.DayOfWeek(this=node.expression.copy()))
        certain = ["hour", "day", "month", "year"]
        if dialect in ("portable", "postgres", "duckdb"):
            certain += ["dow", "isodow"]  # elsewhere these differ, or depend on a setting
        elif dialect in ("bigquery", "spark"):
            certain += ["dayofweek"]
        return part if part in certain else None
    if isinstance(node, exp.TimeToStr) and isinstance(node.parent, exp.Cast):
        return PART_FORMATS.get(node.text("format"))
    return PART_FUNCTIONS.get(type(node))


def date_texts(statement: Statement, node: Node) -> tuple[str, dict[str, str]] | None:
    """Return the entry of `TEXTS` if the node gives a weekday or a month as text."""
    dialect = statement.dialect.name
    if isinstance(node, exp.Dayname | exp.Monthname):
        if dialect == "portable" and _meets_short_name(node):
            raise statement.refuse(
                node,
                "only some engines abbreviate the names of days and months. Name your engine with"
                f" {option_name('dialect')}.",
            )
        pattern = "%A" if isinstance(node, exp.Dayname) else "%B"
        return TEXTS[pattern.lower() if dialect in ("spark", "snowflake") else pattern]
    if not isinstance(node, exp.TimeToStr) or node.args.get("zone") or node.args.get("culture"):
        return None
    pattern = node.text("format")
    if dialect == "sqlite":  # it has no names
        return TEXTS[pattern] if pattern in ("%w", "%m") else None
    if dialect == "postgres":  # it pads names, and spells them in the letter case of the format
        return None
    is_ambiguous = pattern == "%w" and dialect not in ("duckdb", "mysql", "bigquery")
    return None if is_ambiguous else TEXTS.get(pattern)


def _meets_short_name(node: Node) -> bool:
    test = node.find_ancestor(exp.Predicate, exp.Case) or node
    short_names = {*WEEKDAYS, *MONTHS} - set(MONTH_NAMES)
    return any(literal.name.title() in short_names for literal in test.find_all(exp.Literal))
