"""The rows whose answer a person decided: where they are, and how a refresh upholds it."""

import math
from collections.abc import Collection
from itertools import takewhile

from rulegen.model.analysis.pieces import pieces
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.model.predicates.regions import Region, Space, When
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet


def _is_open(rule: Rule, rule_set: RuleSet) -> bool:
    """Whether a refresh could take its rows."""
    return not (rule in rule_set.body.added or rule_set.refers(rule))


def _has_rows(node: Node | None) -> bool:
    """That stop at it."""
    own, *below = (
        [n.evidence.rows if n.evidence else 0 for n in (node, *node.children)] if node else [0]
    )
    return own > sum(below)


class Decisions:
    def __init__(self, rule_set: RuleSet, whole_numbers: Collection[str]) -> None:
        self.rule_set, self.space, self._whole_numbers = (
            rule_set,
            Space(rule_set.columns),
            whole_numbers,
        )
        self._pieces = pieces(rule_set)
        self._decided = [
            (part, piece.rule)
            for piece in self._pieces
            if _is_open(piece.rule, rule_set)
            for region in ([piece.region] if piece.rule.is_decided else rule_set.decided)
            if (part := self.space.common(piece.region, region))
        ]
        # A tree refers a row only for as long as it tests the cell, so these need care too.
        referring = (p for p in self._pieces if rule_set.refers(p.rule) and _has_rows(p.node))
        self._decided += [(piece.region, piece.rule) for piece in referring]

    def regions(self) -> list[Region]:
        """Those that nothing is learned from: decided, referred, or outside a column's order."""
        rule_set = self.rule_set
        ordered = (own for own in rule_set.columns if own.order and not own.formula)
        tests = [Condition(own.name, tuple(sorted(own.order))) for own in ordered]
        if rule_set.unknown is not None:
            tests += rule_set.surprises
        return [
            *(p.region for p in self._pieces if p.rule.is_decided or rule_set.refers(p.rule)),
            *(region for region, _ in self._decided),
            *(Region((test,)) for test in tests),
        ]

    def upheld(self, new: RuleSet) -> RuleSet:
        """With a rule on top for each decided region that would get another answer."""
        place = len(list(takewhile(lambda rule: rule.role is not Role.LEARNED, new.rules)))
        role = Role.ADDED if new.tree else Role.LEARNED
        for region, rule in reversed(self._decided):
            others = (p for p in pieces(new) if p.rule.then != rule.then and not new.refers(p.rule))
            parts = (self.space.common(region, piece.region) for piece in others)
            if any(part and self._can_hold(part.when) for part in parts):
                new = new.with_rule(
                    Rule("", region.when, rule.then, None, role, upholds=True), place
                )
                for exception in reversed(self._exceptions(region, rule)):
                    new = new.with_rule(exception, place)
        return new

    def _exceptions(self, region: Region, rule: Rule) -> list[Rule]:
        """In a list, earlier rules gave other answers to some rows that pass its conditions."""
        earlier = (
            ()
            if self.rule_set.tree
            else takewhile(lambda own: own is not rule, self.rule_set.all_rules)
        )
        return [
            Rule("", when, own.then, None)
            for own in earlier
            if own.then != rule.then and _is_open(own, self.rule_set)
            if self.space.meet({}, when := merge(region.when + own.when)) is not None
            and self._can_hold(when)
        ]

    def _can_hold(self, when: When) -> bool:
        """Between 40 and 40.5 there is no whole number."""
        between = (
            t for t in when if t.column in self._whole_numbers and None not in (t.above, t.up_to)
        )
        return all(t.missing or math.floor(t.up_to) > t.above for t in between)
