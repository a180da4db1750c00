"""Count the rows that each rule answers in each period, in memory or in a database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, matching
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.scoring.inputs import saved_features
from rulegen.table.features import Feature
from rulegen.table.reading import features
from rulegen.table.response import Response
from rulegen.table.selection import ColumnSelection, position_or_name

if TYPE_CHECKING:
    from rulegen.db.columns import StoredColumn
    from rulegen.db.saved import SavedRules

# The name of the period that a day lies in. Weeks are those of ISO 8601, from Monday.
PERIOD_NAMES: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
}


class Calendar(NamedTuple):
    """The column that dates the rows, and the length of a period."""

    column: str | int
    every: str = "month"

    @classmethod
    def of(cls, time: str | int | None, every: str | None) -> "Calendar | None":
        """Check the options `time` and `every`. Without them there is no calendar."""
        if every is None:
            return None if time is None else cls(time)
        if every not in list(PERIOD_NAMES):
            raise option_error("every", f"give day, week, month or quarter, not {quoted(every)}.")
        if time is None:
            needed = option_name("time", placeholder="COLUMN")
            raise RulegenError(
                f"{option_name('every')} needs the column that dates the rows. Add {needed}.",
                "every",
            )
        return cls(time, every)

    def last_days(self, days: Sequence[str]) -> dict[str, str]:
        """Return the name of each period that has one of these sorted days, and its last one."""
        return {PERIOD_NAMES[self.every](date.fromisoformat(day)): day for day in days}


class Timeline(NamedTuple):
    every: str
    days: int  # from the first date to the last, both included
    # For each period that has rows, in order, the statistics of each of `rule_set.all_rules`.
    # The rows with a blank date come last, under None.
    periods: Mapping[str | None, list[Statistics]]


def count_in_memory(
    calendar: Calendar | None,
    rule_set: RuleSet,
    raw: RawTable,
    reading: ReadOptions,
    rules: Array,
    response: Response,
) -> Timeline | None:
    """Count a table by period. `rules` has the position of the rule that answers each row."""
    if not (calendar := calendar or _budget_calendar(rule_set, raw.names)):
        return None
    name = position_or_name(calendar.column, raw.names, raw.name)
    dates = _read_dates(rule_set, raw, name, reading).take(slice(None))
    days = dates.values.tolist()
    last_days = list(calendar.last_days(days).values())
    period_of_day = np.append(np.searchsorted(last_days, days), len(last_days))
    cells = period_of_day[dates.codes] * len(rule_set.all_rules) + rules
    occupied, groups = np.unique(cells, return_inverse=True)
    by_cell = dict(zip(occupied.tolist(), response.tally(groups, len(occupied))))
    return _timeline(calendar, days, by_cell, len(rule_set.all_rules))


def count_in_database(calendar: Calendar | None, saved: "SavedRules") -> Timeline | None:
    """Count a table by period inside its database. Only dates and sums are fetched."""
    from rulegen.db.columns import rule_number

    table, rule_set = saved.table, saved.rule_set
    if not (calendar := calendar or _budget_calendar(rule_set, list(table.types))):
        return None
    name = position_or_name(calendar.column, list(table.types), table.name)
    column = _saved_dates(rule_set, name)
    if column is None and table.kind(name) == "date":
        column = Column(name, "date")
    elif column is None:
        cells = table.as_table(name, table.distinct([name])[name])
        column = _read_dates(rule_set, cells, name, ReadOptions()).column
    dates = saved.stored(column, name)
    fetched = table.db.rows(f"SELECT DISTINCT {dates.value} FROM {table.rows}")
    days = sorted(dates.read(day) for [day] in fetched if day is not None)
    if not days:
        raise _no_dates(name)
    period = _period_number(dates, name, list(calendar.last_days(days).values()))
    rule, rule_count = rule_number(rule_set, saved.columns), len(rule_set.all_rules)
    by_cell = saved.response.tally_by(f"({period}) * {rule_count} + ({rule})")
    return _timeline(calendar, days, by_cell, rule_count)


def _budget_calendar(rule_set: RuleSet, names: list[str]) -> Calendar | None:
    """A budget for each period needs dates, so it reads the column that it was learned with."""
    task = rule_set.task
    if task.budget_period and task.time and matching(task.time, names):
        return Calendar(task.time)
    return None


def _saved_dates(rule_set: RuleSet, name: str) -> Column | None:
    """Return the rules' own column of this name, if they know it as dates."""
    dated = (column for column in rule_set.columns if column.kind == "date" and not column.formula)
    return next((column for column in dated if matching(column.name, [name])), None)


def _read_dates(rule_set: RuleSet, raw: RawTable, name: str, reading: ReadOptions) -> Feature:
    """Read a column of dates as the rules do or, if it is new to them, as learning would."""
    if column := _saved_dates(rule_set, name):
        dates = saved_features(raw, rule_set, reading, [column])[column.name]
    else:
        # Text is read as a file's would be, since the user has said that it holds dates.
        [dates] = features(replace(raw, typed=False), ColumnSelection("", features=[name]), reading)
    if dates.column.kind != "date" or not len(dates.values):
        raise _no_dates(name)
    return dates


def _no_dates(name: str) -> RulegenError:
    return option_error(
        "time", f"{quoted(name)} holds no dates. Name a column with dates such as 2024-06-30."
    )


def _period_number(dates: "StoredColumn", name: str, last_days: Sequence[str]) -> str:
    """Return SQL for the position of a row's period. It bisects, as there may be many days."""

    def among(start: int, end: int) -> str:
        if end - start == 1:
            return str(start)
        middle = (start + end) // 2
        is_earlier = dates.predicate(Condition(name, up_to=last_days[middle - 1]))
        return f"CASE WHEN {is_earlier} THEN {among(start, middle)} ELSE {among(middle, end)} END"

    undated = len(last_days)
    return f"CASE WHEN {dates.value} IS NULL THEN {undated} ELSE {among(0, undated)} END"


def _timeline(
    calendar: Calendar, days: Sequence[str], by_cell: Mapping[int, Statistics], rule_count: int
) -> Timeline:
    """Arrange statistics whose key is the period's position * `rule_count` + the rule's."""
    names, whole = [*calendar.last_days(days), None], total(by_cell.values())
    periods: dict[str | None, list[Statistics]] = {}
    for cell, statistics in sorted(by_cell.items()):
        period, rule = divmod(int(cell), rule_count)
        if names[period] not in periods:
            periods[names[period]] = [whole - whole] * rule_count
        periods[names[period]][rule] = statistics
    span = date.fromisoformat(days[-1]) - date.fromisoformat(days[0])
    return Timeline(calendar.every, span.days + 1, periods)
