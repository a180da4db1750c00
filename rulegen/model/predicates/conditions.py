"""A test on one column, and the algebra that merges and negates tests."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rulegen.model.columns.column import Column, Value
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    Comparison,
    IsMissing,
    Membership,
    Or,
    Predicate,
    all_of,
)
from rulegen.model.predicates.thresholds import comparisons


@dataclass(frozen=True, slots=True)
class Condition:
    """Passes `values` (or all but them, if not `only`) that lie in `above < x <= up_to`.

    Ordered columns use the bounds and others the values. With neither, it is "is present",
    or with `only` "is missing".
    """

    column: str
    values: tuple[Any, ...] = ()
    only: bool = False
    above: Any = None
    up_to: Any = None
    missing: bool = False

    @classmethod
    def among(cls, column: str, values: Iterable[Value], missing: bool = False) -> "Condition":
        return cls(column, tuple(sorted(values)), only=True, missing=missing)

    @property
    def bounded(self) -> bool:
        return self.above is not None or self.up_to is not None

    @property
    def predicate(self) -> Predicate:
        """The same test as people would write it. Printers spell this, and never read the flags."""
        name = self.column
        if self.bounded:
            sides = comparisons(self.above, self.up_to)
            present = all_of(*(Comparison(name, sign, bound) for sign, bound in sides))
        elif self.values:
            present = Membership(name, self.values, negated=not self.only)
        elif self.only:
            return IsMissing(name) if self.missing else NEVER
        else:
            return ALWAYS if self.missing else IsMissing(name, negated=True)
        return Or((present, IsMissing(name))) if self.missing else present

    def passes(self, value: Value | None) -> bool:
        if value is None:
            return self.missing
        return (
            (value in self.values) == self.only
            and (self.above is None or value > self.above)
            and (self.up_to is None or value <= self.up_to)
        )

    def __and__(self, other: "Condition") -> "Condition":
        missing = self.missing and other.missing
        if self.only or other.only:
            named, rest = (self, other) if self.only else (other, self)
            values = set(named.values)
            kept = values.intersection(rest.values) if rest.only else values.difference(rest.values)
            return Condition.among(self.column, kept, missing)
        above = max((c.above for c in (self, other) if c.above is not None), default=None)
        up_to = min((c.up_to for c in (self, other) if c.up_to is not None), default=None)
        if above is not None and up_to is not None and above >= up_to:
            return Condition.among(self.column, (), missing)
        excluded = tuple(sorted({*self.values, *other.values}))
        return Condition(self.column, excluded, False, above, up_to, missing)

    def opposites(self) -> list["Condition"]:
        """Disjoint conditions that together pass just what this one fails."""
        if not self.bounded:
            return [Condition(self.column, self.values, not self.only, missing=not self.missing)]
        sides = [(None, self.above), (self.up_to, None)]
        return [
            Condition(self.column, above=above, up_to=up_to, missing=i == 0 and not self.missing)
            for i, (above, up_to) in enumerate(side for side in sides if side != (None, None))
        ]

    def possible(self, column: Column) -> bool:
        """Whether any cell passes."""
        if column.domain:
            return any(map(self.passes, column.domain))
        if column.is_whole and not self.missing and None not in (self.above, self.up_to):
            return bool(math.floor(self.up_to) > self.above)
        return self.missing or not self.only or bool(self.values)


def merge(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The same conjunction with one condition a column, in order of first mention."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.column)
        merged[condition.column] = condition if earlier is None else earlier & condition
    return tuple(merged.values())


def uncovered(tests: Iterable[Condition]) -> Condition:
    """What passes none of the branches of one split."""
    tests = list(tests)
    column, missing = tests[0].column, not any(test.missing for test in tests)
    named = {value for test in tests if test.only for value in test.values}
    if all(test.only for test in tests):
        return Condition(column, tuple(sorted(named)), missing=missing)
    # Intervals tile the line, and "all but" is the other half of its sibling.
    return Condition.among(column, (), missing)
