"""Where each rule of a rule set answers."""

from typing import NamedTuple

from rulegen.model.predicates.regions import Box, Region, Space, When
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.rules import Rules
from rulegen.model.rules.tree import Node

MOST_PAIRS = 10_000  # of pieces that are compared


class Piece(NamedTuple):
    rule: Rule
    box: Box
    avoid: list[When]
    node: Node | None  # of a tree, where the rows stop

    @property
    def region(self) -> Region:
        return Region(tuple(self.box.values()), tuple(map(tuple, self.avoid)))


def pieces(rules: Rules) -> list[Piece]:
    """A rule answers in its box, outside the conditions of the rules before it.

    In a tree those are only the added rules, and one of its fallbacks may have several pieces.
    """
    space = Space(rules.columns)
    in_order = rules.body.in_order
    boxes: list[tuple[Rule, Box | None, tuple[Rule, ...], Node | None]] = [
        (rule, space.meet({}, rule.when), in_order[:j], None) for j, rule in enumerate(in_order)
    ]
    for node in rules.body.nodes:
        if node.escape or not node.children:
            box = space.meet({t.column: t for t in node.when}, filter(None, [node.escape]))
            boxes.append((node.rule, box, in_order, node))
    return [
        Piece(rule, box, [r.when for r in earlier if space.meet(box, r.when) is not None], node)
        for rule, box, earlier, node in boxes
        if box is not None
    ]


def changed_regions(old: Rules, new: Rules, within: Region) -> list[Region]:
    """The pieces of the new rules, inside a region, in which some row gets another answer."""
    space = Space(new.columns)
    before, after = (
        dict.fromkeys(
            (part, piece.rule.then)
            for piece in pieces(rules)
            if (part := space.common(piece.region, within))
        )
        for rules in (old, new)
    )
    olds, news = [o for o in before if o not in after], [n for n in after if n not in before]
    if len(olds) * len(news) > MOST_PAIRS:
        return [region for region, _ in news]
    return [
        region
        for region, then in news
        if any(was != then and space.common(region, part) for part, was in olds)
    ]
