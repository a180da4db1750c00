"""What derived values and their columns say about each other.

No row has a weekday without its date, a 31st in June, or "managers" without "manager". Where
that cannot be decided, the answer is "possible", so no row is ever overlooked.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import chain, product
from typing import Any

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Column, as_operand
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import TEXT_VIEWS, View
from rulegen.model.columns.terms import Day
from rulegen.model.predicates.conditions import Condition

Test = tuple[Formula, Condition]  # a derived value, and a condition on it
ANY = -math.inf, math.inf
CYCLE = 41 * 366  # days, in which every date of the year falls on every weekday
USUAL_DAY = date(2024, 1, 1).toordinal()


class Dependencies:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns, self._possible = columns, cache(self._is_possible)
        self._group: dict[str, frozenset[str]] = {}  # the columns that formulas connect each to
        for column in columns.values():
            self.link(column)

    def link(self, column: Column) -> None:
        """Put a derived value in one group with its sources, and with all that they feed."""
        if column.formula and all(name in self._columns for name in column.sources):
            groups = (self._group.get(name, {name}) for name in column.sources)
            group = frozenset({column.name}).union(*groups)
            self._group.update(dict.fromkeys(group, group))

    def group_of(self, name: str) -> frozenset[str]:
        """Return this column, and the others whose values bear on it."""
        return self._group.get(name) or frozenset([name])

    def allow(self, box: Mapping[str, Condition], changed: Iterable[str]) -> bool:
        """Whether a row can be in the box, given that one could before these columns changed."""
        if not self._group:
            return True
        groups = {self._group[name] for name in changed if name in self._group}
        tests = (frozenset(box[name] for name in box.keys() & group) for group in groups)
        return all(map(self._possible, tests))

    def _is_possible(self, tests: frozenset[Condition]) -> bool:
        test_of = defaultdict(lambda: Condition("", missing=True), {t.column: t for t in tests})
        derived = [(f, test) for test in tests if (f := self._columns[test.column].formula)]
        arithmetic = [(formula, test) for formula, test in derived if formula.operator.binding]
        functions = [(formula, test) for formula, test in derived if not formula.operator.binding]
        needed = {name for f, test in arithmetic if not test.missing for name in f.sources}
        may_be_blank = set()
        for name in {name for formula, _ in derived for name in formula.sources}:
            of_column = [(f, test) for f, test in functions if f.operands[0] == name]
            if name not in needed and test_of[name].missing and passes_all(of_column, None):
                may_be_blank.add(name)
            elif not _has_value(self._columns[name], test_of[name], of_column):
                return False
        return all(
            (test.missing and bool(may_be_blank.intersection(formula.sources)))
            or _in_range(formula, test, test_of)
            for formula, test in arithmetic
        )


def passes_all(tests: Iterable[Test], value: Any) -> bool:
    """Whether a value passes some tests of functions of its column."""
    return all(
        test.passes(formula.value(lambda _, view: as_operand(value, view)))
        for formula, test in tests
    )


def _has_value(column: Column, condition: Condition, tests: Sequence[Test]) -> bool:
    """Whether some value passes the column's condition, and the tests of its functions."""
    clock = [pair for pair in tests if pair[0].operator.takes == ("clock",)]
    others = [pair for pair in tests if pair not in clock]
    if condition.only:
        values = condition.values
        return any(passes_all(others, v) and _passes_clock(column, v, clock) for v in values)
    if clock and not any(passes_all(clock, float(hour)) for hour in range(24)):
        return False
    if column.kind == "date":
        return next(days_passing(condition, others), None) is not None
    by_view = ([pair for pair in others if pair[0].operator.takes[0] == v] for v in TEXT_VIEWS)
    return column.kind != "nominal" or all(passes_all(pairs, text_for(pairs)) for pairs in by_view)


def _passes_clock(column: Column, text: str, tests: Sequence[Test]) -> bool:
    try:
        return not tests or passes_all(tests, column.hour(text))
    except RulegenError:
        return False


def days_passing(condition: Condition, tests: Sequence[Test]) -> Iterator[str]:
    """Yield some days that pass a test of the date and tests of its parts, if any do."""
    if not all(replace(t, missing=False).possible(Column.derived("", f)) for f, t in tests):
        return iter(())
    first = Day.of(condition.above).number + 1 if condition.above else 1
    last = Day.of(condition.up_to).number if condition.up_to else date.max.toordinal()
    start = min(max(first, USUAL_DAY), last)
    later, earlier = range(start, last + 1), range(start - 1, first - 1, -1)
    days = (date.fromordinal(n).isoformat() for side in (later, earlier) for n in side[:CYCLE])
    return (day for day in days if condition.passes(day) and passes_all(tests, day))


def text_for(tests: Sequence[Test]) -> str:
    """Make up text that has the pieces which these tests need, and no other that they name."""
    named = "".join(str(formula.operands[-1]) for formula, _ in tests)
    gap = next(chr(code) for code in chain([126], range(0x4E00, 0xA000)) if chr(code) not in named)
    needed = [formula for formula, test in tests if not test.passes(False)]
    shapes = sorted(
        ((f.operator.like, str(f.operands[1])) for f in needed if f.operands[1:]),
        key=lambda shape: (len(shape[1]), shape),
    )
    if whole := [piece for like, piece in shapes if "%" not in like]:
        return whole[0]
    start = [piece for like, piece in shapes if like[0] != "%"][-1:]
    end = [piece for like, piece in shapes if like[-1] != "%"][-1:]
    inside = [piece for like, piece in shapes if like[0] == like[-1] == "%"]
    return gap.join([*(start or [""]), *inside, *(end or [""])])


def _in_range(formula: Formula, test: Condition, test_of: Mapping[str, Condition]) -> bool:
    """Whether the formula can pass the test, by interval arithmetic on its columns' bounds."""

    def leaf(operand: Any, view: View) -> tuple[Any, Any]:
        if not isinstance(operand, str):
            return operand, operand
        low, high = test_of[operand].above, test_of[operand].up_to
        if view == "date":
            first = Day.of(low or "0001-01-01")
            return first._replace(number=first.number + bool(low)), Day.of(high or "9999-12-31")
        if view != "number":
            return ANY
        return ANY[0] if low is None else low, ANY[1] if high is None else high

    def apply(part: Formula, ends: list[Any]) -> tuple[float, float] | None:
        """Return the least and greatest result, or None if the formula can divide by zero."""
        if not part.operator.binding:
            return part.operator.span[0], part.operator.span[-1]
        if None in ends:
            return None
        corners = [part.result(list(pair)) for pair in product(*map(_with_zero, ends))]
        return None if None in corners else (min(corners), max(corners))

    if (ends := formula.fold(leaf, apply)) is None:
        return test.missing or not test.only
    return (
        not test.only
        and (test.above is None or ends[1] > test.above)
        and (test.up_to is None or ends[0] <= test.up_to)
    )


def _with_zero(ends: tuple[Any, Any]) -> tuple[Any, ...]:
    """Add zero if it lies between the ends, as a quotient has no bound there."""
    return (*ends, 0.0) if not isinstance(ends[0], Day) and ends[0] < 0 < ends[1] else ends
