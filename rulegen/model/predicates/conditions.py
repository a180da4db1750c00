"""The normal form of a predicate on one column, in which rules are stored."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from rulegen.model.columns.column import Column, Value
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    And,
    Atom,
    Comparison,
    IsMissing,
    Membership,
    Or,
    Predicate,
    all_of,
)
from rulegen.model.predicates.thresholds import comparisons, just_below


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

    @classmethod
    def of(cls, atom: Atom) -> "Condition":
        if isinstance(atom, IsMissing):
            return cls(atom.column, only=not atom.negated, missing=not atom.negated)
        if isinstance(atom, Membership):
            return cls(atom.column, tuple(sorted(atom.values)), only=not atom.negated)
        bound = before = atom.bound
        if atom.sign in ("<", ">=", "="):
            is_day = isinstance(bound, str)
            before = str(date.fromisoformat(bound) - timedelta(1)) if is_day else just_below(bound)
        above = None if "<" in atom.sign else before
        up_to = {"<": before, "<=": bound, "=": bound}.get(atom.sign)
        return cls(atom.column, above=above, up_to=up_to)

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

    def union(self, other: "Condition") -> "Condition | None":
        """Return a condition that passes what either does, or None if a gap lies between them."""
        missing = self.missing or other.missing
        if not (self.bounded or other.bounded):
            return (self.opposites()[0] & other.opposites()[0]).opposites()[0]
        if not (self.bounded and other.bounded):
            interval, presence = (self, other) if self.bounded else (other, self)
            return replace(interval if presence.only else presence, missing=missing)
        lows, highs = (self.above, other.above), (self.up_to, other.up_to)
        if any(None not in (low, high) and low > high for low, high in zip(lows, highs[::-1])):
            return None
        above, up_to = None if None in lows else min(lows), None if None in highs else max(highs)
        return Condition(self.column, above=above, up_to=up_to, missing=missing)

    def opposites(self) -> list["Condition"]:
        """Return disjoint conditions that together pass just what this one fails."""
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
    """Return the same conjunction with one condition a column, in order of first mention."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.column)
        merged[condition.column] = condition if earlier is None else earlier & condition
    return tuple(merged.values())


def as_written(predicate: Predicate) -> tuple[Condition, ...]:
    """Return the conditions of one rule, keeping even those that no row, or every row, passes.

    An OR must join tests of one column with no gap between them. `Space.normal_form` takes any.
    """
    if isinstance(predicate, And):
        return merge(test for part in predicate.parts for test in as_written(part))
    if isinstance(predicate, Or):
        [first], [second] = map(as_written, predicate.parts)
        union = first.union(second)
        assert union and first.column == second.column
        return (union,)
    return (Condition.of(predicate),)


def uncovered(tests: Iterable[Condition]) -> Condition:
    """Return the condition for the rows that pass none of the branches of one split."""
    tests = list(tests)
    column, missing = tests[0].column, not any(test.missing for test in tests)
    named = {value for test in tests if test.only for value in test.values}
    if all(test.only for test in tests):
        return Condition(column, tuple(sorted(named)), missing=missing)
    # Intervals tile the line, and "all but" is the other half of its sibling.
    return Condition.among(column, (), missing)
