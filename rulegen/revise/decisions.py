"""The rows whose answer a person decided: where they are, and how a refresh upholds it."""

import math
from collections.abc import Collection
from itertools import takewhile

from rulegen.model.analysis.pieces import pieces
from rulegen.model.history.events import EditUpheld
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.regions import Region, Space, When
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet


def outside_order(rule_set: RuleSet) -> list[Condition]:
    """For each ordered column, the test for values that have no place in its order."""
    ordered = (column for column in rule_set.columns if column.order and not column.formula)
    return [Condition(column.name, tuple(sorted(column.order))) for column in ordered]


class Decisions:
    def __init__(self, rule_set: RuleSet, whole_numbers: Collection[str]) -> None:
        """`whole_numbers` names the columns that hold no fractions."""
        self._rule_set, self._whole_numbers = rule_set, whole_numbers
        self._space, self._pieces = Space(rule_set.columns), pieces(rule_set)
        # Each region whose answer must not change, with the rule that gives that answer now.
        self._protected: list[tuple[Region, Rule]] = []
        decided = rule_set.history.decided_regions
        for piece in (piece for piece in self._pieces if self._can_lose_rows(piece.rule)):
            for region in [piece.region] if rule_set.history.locks_answer(piece.rule) else decided:
                if overlap := self._space.common(piece.region, region):
                    self._protected.append((overlap, piece.rule))
        # A tree refers a row only for as long as it tests the cell, so these need care too.
        for piece in self._pieces:
            if rule_set.refers(piece.rule) and piece.node and self._has_stopping_rows(piece.node):
                self._protected.append((piece.region, piece.rule))

    def _can_lose_rows(self, rule: Rule) -> bool:
        """Added rules and guards are tried before anything that a refresh learns."""
        return not (rule in self._rule_set.body.added or self._rule_set.refers(rule))

    def _has_stopping_rows(self, node: Node) -> bool:
        return self._rule_set.volume(node) > sum(map(self._rule_set.volume, node.children))

    def answers_protected_rows(self, rule: Rule) -> bool:
        return any(rule.id == answering.id for _, answering in self._protected)

    def regions(self) -> list[Region]:
        """The rows that nothing is learned from: decided, referred, or outside a column's order."""
        rule_set, is_locked = self._rule_set, self._rule_set.history.locks_answer
        unusable = outside_order(rule_set)
        if rule_set.unknown is not None:
            unusable += rule_set.surprises
        return [
            *(p.region for p in self._pieces if is_locked(p.rule) or rule_set.refers(p.rule)),
            *(region for region, _ in self._protected),
            *(Region((test,)) for test in unusable),
        ]

    def upheld(self, new: RuleSet) -> RuleSet:
        """Put a rule on top for each protected region that these rules would answer otherwise."""
        place = len(list(takewhile(lambda rule: rule.role is not Role.LEARNED, new.rules)))
        role = Role.ADDED if new.tree else Role.LEARNED
        for region, rule in reversed(self._protected):
            others = (p for p in pieces(new) if p.rule.then != rule.then and not new.refers(p.rule))
            overlaps = (self._space.common(region, piece.region) for piece in others)
            if any(overlap and self._can_have_rows(overlap.when) for overlap in overlaps):
                new = new.with_rule(Rule("", region.when, rule.then, role), place)
                new = new.logged(EditUpheld(new.rules[place].id))
                for exception in reversed(self._exceptions(region, rule)):
                    new = new.with_rule(exception, place)
        return new

    def _exceptions(self, region: Region, rule: Rule) -> list[Rule]:
        """Rules for the parts of a region to which earlier rules of a list gave other answers."""
        if self._rule_set.tree:
            return []
        exceptions = []
        for earlier in takewhile(lambda other: other is not rule, self._rule_set.all_rules):
            if earlier.then != rule.then and self._can_lose_rows(earlier):
                when = merge(region.when + earlier.when)
                if self._space.meet({}, when) is not None and self._can_have_rows(when):
                    exceptions.append(Rule("", when, earlier.then))
        return exceptions

    def _can_have_rows(self, when: When) -> bool:
        """False for `40 < age ≤ 40.5`, where ages are whole numbers."""
        intervals = (
            t for t in when if t.column in self._whole_numbers and None not in (t.above, t.up_to)
        )
        return all(test.missing or math.floor(test.up_to) > test.above for test in intervals)
