"""Sets of rows as conjunctions, and the search for rows that no other conjunction takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.dependencies import Dependencies

Box = Mapping[str, Condition]  # by column
When = Sequence[Condition]
# The search is a satisfiability problem, so rules can be written that would keep it for ever.
MOST_STEPS = 200_000


class Region(NamedTuple):
    """The rows that pass `when` and none of `unless`."""

    when: tuple[Condition, ...]
    unless: tuple[tuple[Condition, ...], ...] = ()


class Space:
    """Every row that these columns can have."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.column = {column.name: column for column in columns}
        self._ties = Dependencies(self.column)

    def meet(self, box: Box, when: Iterable[Condition]) -> Box | None:
        """The part of the box that passes `when`, if there is any."""
        changed: dict[str, Condition] = {}
        for test in when:
            earlier = changed.get(test.column) or box.get(test.column)
            both = earlier & test if earlier else test
            if not both.possible(self.column[test.column]):
                return None
            changed[test.column] = both
        part = {**box, **changed}
        return part if self._ties.allow(part, changed) else None

    def common(self, first: Region, second: Region) -> Region | None:
        """The rows of both, if there can be any."""
        if (box := self.meet({}, first.when + second.when)) is None:
            return None
        both = dict.fromkeys(first.unless + second.unless)
        unless = tuple(when for when in both if self.meet(box, when) is not None)
        possible = next(self.outside(box, unless), None) is not None
        return Region(tuple(box.values()), unless) if possible else None

    def outside(self, box: Box, avoid: Sequence[When], steps: int = MOST_STEPS) -> Iterator[Box]:
        """Disjoint boxes that make up what is left of the box without any of `avoid`."""
        todo = [(box, avoid)]
        for _ in range(steps):
            if not todo:
                return
            box, avoid = todo.pop()
            open_tests = [
                [
                    test
                    for test in when
                    if any(self.meet(box, [o]) is not None for o in test.opposites())
                ]
                for when in avoid
                if self.meet(box, when) is not None
            ]
            if not open_tests:
                yield box
            elif nearest := min(open_tests, key=len):
                parts = (self.meet(box, [side]) for side in (nearest[0], *nearest[0].opposites()))
                todo += [(part, open_tests) for part in parts if part is not None]
        raise RulegenError("The rules overlap in too many ways to work through. Use fewer rules.")
