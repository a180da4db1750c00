"""Sets of rows as conjunctions, and the search for rows that no other conjunction takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rulegen.errors import RulegenError
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet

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


def pieces(rule_set: RuleSet) -> list[tuple[Rule, Box, list[When]]]:
    """Where each rule answers: in its box, outside the conditions of the rules before it.

    A tree's pieces need no such exceptions, and one of its fallbacks may have several pieces.
    """
    space = Space(rule_set.columns)
    if rule_set.tree:
        return [
            (node.rule, box, [])
            for node in rule_set.tree.nodes
            if node.escape or not node.children
            if (box := space.meet({t.column: t for t in node.when}, filter(None, [node.escape])))
            is not None
        ]
    rules = rule_set.all_rules
    return [
        (rule, box, [other.when for other in rules[:j] if space.meet(box, other.when) is not None])
        for j, rule in enumerate(rules)
        if (box := space.meet({}, rule.when)) is not None
    ]
