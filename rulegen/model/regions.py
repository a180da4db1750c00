"""Sets of rows as conjunctions, and the search for rows that no other conjunction takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rulegen.errors import RulegenError
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition

Box = Mapping[str, Condition]  # by column
When = Sequence[Condition]
# The search is a satisfiability problem, so rules can be written that would keep it for ever.
MOST_STEPS = 200_000


class Space:
    """Every row that these columns can have."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.kind = {column.name: column.kind for column in columns}

    def meet(self, box: Box, when: Iterable[Condition]) -> Box | None:
        """The part of the box that passes `when`, if there is any."""
        changed = {}
        for test in when:
            both = box[test.column] & test if test.column in box else test
            if not both.possible(self.kind[test.column]):
                return None
            changed[test.column] = both
        return {**box, **changed}

    def outside(self, box: Box, avoid: Sequence[When]) -> Iterator[Box]:
        """Disjoint boxes that make up what is left of the box without any of `avoid`."""
        todo = [(box, avoid)]
        for _ in range(MOST_STEPS):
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
