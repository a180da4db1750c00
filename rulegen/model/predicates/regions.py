"""The algebra of predicates: what a row can pass, and how to say it in few conjunctions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache, reduce
from operator import attrgetter
from typing import NamedTuple

from rulegen.errors import RulegenError
from rulegen.model import limits
from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.dependencies import Dependencies
from rulegen.model.predicates.predicate import And, Or, Predicate, all_of, any_of

Box = Mapping[str, Condition]  # a conjunction, by column
When = Sequence[Condition]
# Disjunctive normal form: a row passes if it passes all the conditions of any one alternative.
NormalForm = list[tuple[Condition, ...]]
# The search is a satisfiability problem, so rules can be written that would keep it for ever.
MOST_STEPS = 200_000
MOST_PAIRS = 100 * limits.POLICY_RULES  # of alternatives, that one AND may combine
REMEMBERED = 10_000  # answers to whether a test can fail
COLUMN = attrgetter("column")


class TooManyRules(Exception):
    """A normal form has more alternatives than a policy may have rules."""


class Region(NamedTuple):
    """The rows that pass `when` and none of `unless`."""

    when: tuple[Condition, ...]
    unless: tuple[tuple[Condition, ...], ...] = ()


class Space:
    """Every row that these columns can have. `meet` alone decides what is possible."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.column = {column.name: column for column in columns}
        self._dependencies = Dependencies(self.column)
        self._can_fail_within = lru_cache(REMEMBERED)(self._meets_opposite)

    def add(self, column: Column) -> Column:
        """Take in a derived value, unless its name is here already. Return the one that is."""
        if column.name not in self.column:
            self.column[column.name] = column
            self._dependencies.link(column)
        return self.column[column.name]

    def meet(self, box: Box, when: Iterable[Condition]) -> Box | None:
        """Return the part of the box that passes `when`, or None if no row can."""
        changed: dict[str, Condition] = {}
        for test in when:
            earlier = changed.get(test.column) or box.get(test.column)
            both = earlier & test if earlier else test
            if not both.possible(self.column[test.column]):
                return None
            changed[test.column] = both
        part = {**box, **changed}
        return part if self._dependencies.allow(part, changed) else None

    def common(self, first: Region, second: Region) -> Region | None:
        """Return the rows that are in both regions, or None if there can be none."""
        if (box := self.meet({}, first.when + second.when)) is None:
            return None
        both = dict.fromkeys(first.unless + second.unless)
        unless = tuple(when for when in both if self.meet(box, when) is not None)
        possible = next(self.outside(box, unless), None) is not None
        return Region(tuple(box.values()), unless) if possible else None

    def outside(self, box: Box, avoid: Sequence[When], steps: int = MOST_STEPS) -> Iterator[Box]:
        """Yield disjoint boxes that make up what is left of the box without any of `avoid`."""
        todo: list[tuple[Box, Sequence[When], Set[str] | None]] = [(box, avoid, None)]
        for _ in range(steps):
            if not todo:
                return
            box, avoid, narrowed = todo.pop()
            undecided = list(self._undecided(box, avoid, narrowed))
            if not undecided:
                yield box
            elif shortest := min(undecided, key=len):  # if it is empty, it covers the whole box
                test = shortest[0]
                parts = (self.meet(box, [side]) for side in (test, *test.opposites()))
                narrowed = self._dependencies.group_of(test.column)
                todo += [(part, undecided, narrowed) for part in parts if part is not None]
        raise RulegenError("The rules overlap in too many ways to work through. Use fewer rules.")

    def _undecided(
        self, box: Box, avoid: Sequence[When], narrowed: Set[str] | None
    ) -> Iterator[When]:
        """Yield the conjunctions that overlap the box, each without the tests that the box implies.

        If `avoid` came from here, for a box that was wider only in the `narrowed` columns, then the
        conjunctions that test none of those stay as they are.
        """
        for when in avoid:
            if narrowed is not None and narrowed.isdisjoint(map(COLUMN, when)):
                yield when
            elif self.meet(box, when) is not None:
                yield [test for test in when if self._can_fail(box, test)]

    def _can_fail(self, box: Box, test: Condition) -> bool:
        bearing = map(box.get, self._dependencies.group_of(test.column))
        return self._can_fail_within(tuple(bearing), test)

    def _meets_opposite(self, tests: Iterable[Condition | None], test: Condition) -> bool:
        box = {other.column: other for other in tests if other}
        return any(self.meet(box, [side]) is not None for side in test.opposites())

    def normal_form(self, predicate: Predicate) -> NormalForm:
        """Spell out each OR. The result is `[]` if no row can pass, and `[()]` if all do."""
        if isinstance(predicate, And):
            return reduce(self._both, map(self.normal_form, predicate.parts), [()])
        if isinstance(predicate, Or):
            return self._either(when for part in predicate.parts for when in self.normal_form(part))
        return self._either([(Condition.of(predicate),)])

    def simplified(self, predicate: Predicate) -> Predicate:
        """Return the normal form as a predicate, which is `NEVER` if no row can pass."""
        alternatives = self.normal_form(predicate)
        return any_of(*(all_of(*(test.predicate for test in when)) for when in alternatives))

    def negation(self, predicate: Predicate) -> Predicate:
        """Return a predicate that passes just the rows which this one fails."""
        failures = (
            any_of(*(side.predicate for test in when for side in test.opposites()))
            for when in self.normal_form(predicate)
        )
        return self.simplified(all_of(*failures))

    def _both(self, first: NormalForm, second: NormalForm) -> NormalForm:
        if len(first) * len(second) > MOST_PAIRS:
            raise TooManyRules
        return self._either(merge(left + right) for left in first for right in second)

    def _either(self, alternatives: Iterable[tuple[Condition, ...]]) -> NormalForm:
        """Drop the impossible alternatives, and join those that differ in only one column."""
        kept: NormalForm = []
        # For a column and the conditions on the other columns: the place in `kept` that has them.
        places: dict[tuple[str, frozenset[Condition]], int] = {}
        for when in (when for when in alternatives if self.meet({}, when) is not None):
            if not (when := self._needed(when)):
                return [()]
            keys = [(test.column, frozenset(when) - {test}) for test in when]
            for test, key in zip(when, keys):
                if key in places and (joined := _widened(kept[places[key]], key[1], test)):
                    kept[places[key]] = joined
                    break
            else:
                places |= dict.fromkeys(keys, len(kept))
                kept.append(when)
            if len(kept) > limits.POLICY_RULES:
                raise TooManyRules
        kept = self._absorbed([self._needed(when) for when in kept])
        return [()] if () in kept else kept

    def _needed(self, when: When) -> tuple[Condition, ...]:
        """Leave out the conditions that every row passes."""
        return tuple(test for test in when if self._can_fail({}, test))

    def _absorbed(self, alternatives: NormalForm) -> NormalForm:
        """Beside the alternative "x is missing", no other one need say that x is present."""
        single = (when[0] for when in alternatives if len(when) == 1)
        for name in dict.fromkeys(test.column for test in single if test.missing):
            is_missing, is_present = Condition.among(name, (), missing=True), Condition(name)
            if (is_missing,) not in alternatives:
                continue
            alternatives = [
                tuple(test for test in when if test != is_present) for when in alternatives
            ]
            if any(len(when) == 1 and self._lacks_text(when[0], name) for when in alternatives):
                alternatives = [when for when in alternatives if when != (is_missing,)]
        return list(dict.fromkeys(alternatives))

    def _lacks_text(self, test: Condition, name: str) -> bool:
        """Whether it asks only that some text is not in that column, as is true of any blank."""
        column = self.column[test.column]
        is_text_test = column.formula and column.kind == "boolean" and column.sources == [name]
        return bool(is_text_test) and test.passes(False)


def _widened(when: When, shared: frozenset[Condition], test: Condition) -> tuple[Condition, ...]:
    """Let the one condition that is not shared pass `test` too. Return () if none can say so."""
    differing = [condition for condition in when if condition not in shared]
    if len(differing) != 1 or not (union := differing[0].union(test)):
        return ()
    return tuple(condition if condition in shared else union for condition in when)
