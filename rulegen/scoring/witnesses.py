"""Make up raw rows whose derived values pass some conditions, or else come near to passing."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from rulegen.model.columns.column import Column, as_operand
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import TEXT_VIEWS, View
from rulegen.model.columns.terms import DAY_1970, EPOCH_HOURS, EPOCHS, Day
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.dependencies import (
    USUAL_DAY,
    Test,
    days_passing,
    passes_all,
    text_for,
)
from rulegen.model.predicates.regions import Box
from rulegen.model.rules.rules import Rules

Row = dict[str, Any]
SIZES = (0, 1, 3, 7, 20, 100, 1000, 10_000, 10**6, 10**9, 10**12)
GRID = sorted({sign * size for size in SIZES for sign in (1, -1)}, key=abs)
# Some engines stop at a result that is too large or too small for a double.
SAFE_SIZES = 1e-9, 1e15


def stored(column: Column, value: Any, hour: float | None, late: bool = False) -> Any:
    """Return a day and hour as a typed table holds them. `late` picks the hour's last second."""
    if value is None or column.kind != "date" or not (column.spelling.epoch or hour is not None):
        return value
    if not column.spelling.epoch:
        return f"{value} {hour:02.0f}:{'59:59' if late else '00:00'}"
    zero, per_day, _ = EPOCHS[column.spelling.epoch]
    hours = (Day.of(value).number - DAY_1970) * 24 + (hour or 0)
    hours = min(max(hours, EPOCH_HOURS.start), EPOCH_HOURS.stop - 1)
    return zero + (hours * 3600 + 3599 * late) * per_day / 86_400


class Witness:
    def __init__(self, rule_set: Rules, row: Row, box: Box) -> None:
        """`row` has a value for each column, and passes the box's conditions on columns."""
        self.columns, self.reads, self.row, self.box = rule_set.column, rule_set.reads, row, box
        self.hours = {name: 12.0 for name, view in self.reads if view == "clock"}
        self.tests = [(f, test) for name, test in box.items() if (f := self.columns[name].formula)]
        for name in sorted({name for name, _ in self.reads}):
            self._choose(name)
        for formula, test in self.tests:
            if formula.operator.binding:
                self._solve(formula, test)

    def rows(self) -> Iterator[Row]:
        """Yield the row, and variants that engines may get wrong: integers, capitals, wildcards."""
        changes: list[tuple[Callable[[float], float], Callable[[str], str]]] = [
            (float, str),
            (
                math.ceil,
                lambda text: "".join(c.upper() if len(c.upper()) == 1 else c for c in text),
            ),
            (math.floor, lambda text: text.replace("%", "x").replace("_", "x")),
        ]
        for turn, (number, letters) in enumerate(changes):
            row = {}
            for name, value in self.row.items():
                if value is not None and (name, "number") in self.reads:
                    value = float(number(value))
                elif value is not None and any((name, v) in self.reads for v in TEXT_VIEWS):
                    value = letters(value)
                row[name] = stored(self.columns[name], value, self.hours.get(name), turn == 1)
            yield row

    def _condition(self, name: str) -> Condition:
        return self.box.get(name, Condition(name, missing=True))

    def _function_tests(self, name: str, views: Sequence[View]) -> list[Test]:
        """Return the tests of functions that read just this column, in one of these views."""
        unary = ((f, test) for f, test in self.tests if not f.operator.binding)
        return [(f, test) for f, test in unary if f.reads[0] in ((name, view) for view in views)]

    def _choose(self, name: str) -> None:
        """Give the column a value that passes the tests which read no other column."""
        kind, condition, value = self.columns[name].kind, self._condition(name), self.row[name]
        clock, others = (
            self._function_tests(name, ["clock"]),
            self._function_tests(name, ["date", *TEXT_VIEWS]),
        )
        hour = next((h for h in map(float, range(24)) if passes_all(clock, h)), None)
        if hour is None or (condition.only and not condition.values):
            value = None
        elif kind == "numeric":
            size = min(max(abs(value or 0), SAFE_SIZES[0]), SAFE_SIZES[1])
            value = math.copysign(size, value) if value else 0.0 if name in self.box else 3.0
        elif kind == "date" and not (name in self.box and value and passes_all(others, value)):
            value = next(days_passing(condition, others), None)
        elif kind == "nominal" and not condition.only:
            value = f"{hour:02.0f}:30" if name in self.hours else text_for(others)
            value = value if passes_all(others, value) else None
        self.row[name] = value
        if clock and hour is not None:
            self.hours[name] = hour

    def _value(self, formula: Formula, changed: Row) -> Any:
        def read(name: str, view: View) -> Any:
            value = changed.get(name, self.row[name])
            return value and self.hours[name] if view == "clock" else as_operand(value, view)

        return formula.value(read)

    def _solve(self, formula: Formula, test: Condition) -> None:
        """Change one column at a time, until the formula passes the test."""
        for name, view in dict.fromkeys(reversed(formula.reads)):  # a divisor first, to try 0
            if test.passes(self._value(formula, {})):
                return
            if view != "clock":
                self.row[name] = self._moved(name, formula, test)

    def _moved(self, name: str, formula: Formula, test: Condition) -> Any:
        """Return a value of the column with which the formula passes, or one near its bound."""
        is_date, condition = self.columns[name].kind == "date", self._condition(name)

        def cell(number: float) -> Any:
            day = min(max(USUAL_DAY + int(number), 1), date.max.toordinal()) if is_date else 0
            return date.fromordinal(day).isoformat() if is_date else float(number)

        def result(number: float) -> Any:
            return self._value(formula, {name: cell(number)})

        def allowed(value: Any) -> bool:
            return condition.passes(value) and passes_all(
                self._function_tests(name, ["date"]), value
            )

        tried = list(map(float, GRID))
        target = test.above if test.up_to is None else test.up_to
        for low, high in pairwise(sorted(tried)) if test.bounded else ():
            tried += _crossing(result, target, low, high, is_date)
        cells = list(filter(allowed, [*map(cell, tried), None]))
        passing = (value for value in cells if test.passes(self._value(formula, {name: value})))
        nearest = [cell(n) for n in tried[len(GRID) :] if allowed(cell(n))][-1:]
        return next(passing, [self.row[name], *nearest][-1])


def _crossing(
    result: Callable[[float], Any], target: float, low: float, high: float, whole: bool
) -> list[float]:
    """Bisect for the two neighbours between which the result crosses the target, if it does."""

    def above(number: float) -> bool | None:
        return None if (value := result(number)) is None else bool(value > target)

    if (start := above(low)) == above(high) or None in (start, above(high)):
        return []
    while low < (middle := (low + high) // 2 if whole else (low + high) / 2) < high:
        if abs(middle) < SAFE_SIZES[0] and not whole:
            break
        low, high = (middle, high) if above(middle) == start else (low, middle)
    return [low, high] if start is False else [high, low]
