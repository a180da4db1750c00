"""Any test of a row as alternatives, each a conjunction: its disjunctive normal form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from rulegen.model import limits
from rulegen.model.columns.column import Column, Label
from rulegen.model.predicates.conditions import Condition, merge

When = tuple[Condition, ...]
Ways = list[When]  # a row passes if it passes any one
ALWAYS: Ways = [()]
MOST_PAIRS = 100 * limits.POLICY_RULES  # that one AND may try


class Clause(NamedTuple):
    """A WHEN, or a row of a decision table."""

    ways: Ways
    then: Label
    origin: str
    name: str = ""
    note: str = ""


class TooManyRules(Exception):
    pass


def is_missing(name: str) -> Condition:
    return Condition.among(name, (), missing=True)


def union(first: Condition, second: Condition) -> Condition | None:
    """Of two on one column, where one condition can say it."""
    missing = first.missing or second.missing
    if not (first.bounded or second.bounded):
        [neither] = merge([*first.opposites(), *second.opposites()])
        return neither.opposites()[0]
    if not (first.bounded and second.bounded):
        bounded, other = (first, second) if first.bounded else (second, first)
        return replace(bounded if other.only else other, missing=missing)
    lows, highs = (first.above, second.above), (first.up_to, second.up_to)
    if any(None not in (low, high) and low > high for low, high in zip(lows, highs[::-1])):
        return None
    above, up_to = None if None in lows else min(lows), None if None in highs else max(highs)
    return Condition(first.column, above=above, up_to=up_to, missing=missing)


class Logic:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = columns

    def of(self, *tests: Condition) -> Ways:
        """Passing any of these."""
        return self.either([(test,)] for test in tests)

    def all_of(self, parts: Iterable[Ways]) -> Ways:
        return reduce(self.both, parts, ALWAYS)

    def both(self, first: Ways, second: Ways) -> Ways:
        if len(first) * len(second) > MOST_PAIRS:
            raise TooManyRules
        return self.either([merge(own + other) for other in second] for own in first)

    def opposite(self, ways: Ways) -> Ways:
        return self.all_of(self.of(*(s for t in when for s in t.opposites())) for when in ways)

    def either(self, parts: Iterable[Ways]) -> Ways:
        """Alternatives that differ in one column are joined, where one condition can say both."""
        found: Ways = []
        places: dict[tuple[str, frozenset[Condition]], int] = {}
        for when in (when for ways in parts for when in ways if all(map(self._can_pass, when))):
            if not (when := self._needed(when)):
                return ALWAYS
            for test in when:
                key = test.column, frozenset(when) - {test}
                earlier = found[places[key]] if key in places else ()
                differing = [own for own in earlier if own not in key[1]]
                if len(differing) == 1 and (joined := union(differing[0], test)):
                    found[places[key]] = tuple(own if own in key[1] else joined for own in earlier)
                    break
            else:
                places |= {(test.column, frozenset(when) - {test}): len(found) for test in when}
                found.append(when)
            if len(found) > limits.POLICY_RULES:
                raise TooManyRules
        found = self._absorbed([self._needed(when) for when in found])
        return ALWAYS if () in found else found

    def _can_pass(self, test: Condition) -> bool:
        return test.possible(self._columns[test.column])

    def _needed(self, when: When) -> When:
        return tuple(test for test in when if any(map(self._can_pass, test.opposites())))

    def _absorbed(self, ways: Sequence[When]) -> Ways:
        """Beside "x is missing", no other way need say that x is present."""
        for name in [w[0].column for w in ways if len(w) == 1 and w[0] == is_missing(w[0].column)]:
            ways = [tuple(test for test in when if test != Condition(name)) for when in ways]
            if any(len(when) == 1 and self._passes_blanks(when[0], name) for when in ways):
                ways = [when for when in ways if when != (is_missing(name),)]
        return list(dict.fromkeys(ways))

    def _passes_blanks(self, test: Condition, name: str) -> bool:
        """Whether it asks only that some text is not in that column."""
        column = self._columns[test.column]
        is_of_text = column.formula and column.kind == "boolean" and column.sources == [name]
        return bool(is_of_text) and test.passes(False)
