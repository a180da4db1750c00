"""The rows whose answer a person decided: where they are, and how a refresh upholds it."""

import math
from collections.abc import Collection

from rulegen.model.conditions import Condition
from rulegen.model.pieces import pieces
from rulegen.model.regions import Region, Space, When
from rulegen.model.ruleset import RuleSet


class Decisions:
    def __init__(self, rule_set: RuleSet, whole_numbers: Collection[str]) -> None:
        self.rule_set, self.space, self._whole_numbers = (
            rule_set,
            Space(rule_set.columns),
            whole_numbers,
        )
        self._pieces = pieces(rule_set)
        added = {rule.when for rule in rule_set.body.added}
        # Added rules come first whatever a refresh does, so their rows need no other care.
        self.answers = [
            (
                Region(part.when, tuple(when for when in part.unless if when not in added)),
                piece.rule.then,
            )
            for piece in self._pieces
            if not (piece.rule in rule_set.body.added or rule_set.refers(piece.rule))
            for region in ([piece.region] if piece.rule.is_decided else rule_set.decided)
            if (part := self.space.common(piece.region, region))
        ]

    def regions(self) -> list[Region]:
        """Those that nothing is learned from: decided, referred, or outside a column's order."""
        rule_set = self.rule_set
        tests = [Condition(c.name, tuple(sorted(c.order))) for c in rule_set.columns if c.order]
        if rule_set.unknown is not None:
            tests += rule_set.surprises
        return [
            *(p.region for p in self._pieces if p.rule.is_decided or rule_set.refers(p.rule)),
            *(region for region, _ in self.answers),
            *(Region((test,)) for test in tests),
        ]

    def upheld(self, new: RuleSet) -> RuleSet:
        """With an added rule for each decided region that would get another answer."""
        if not self.answers:
            return new
        others = [p for p in pieces(new) if not (p.rule in new.body.added or new.refers(p.rule))]
        for region, then in self.answers:
            parts = (self.space.common(region, p.region) for p in others if p.rule.then != then)
            if any(part and self._can_hold(part.when) for part in parts):
                for box in self.space.outside({t.column: t for t in region.when}, region.unless):
                    if self._can_hold(when := tuple(box.values())):
                        new = new.with_added(when, then, len(new.body.added))
        return new

    def _can_hold(self, when: When) -> bool:
        """Between 40 and 40.5 there is no whole number."""
        between = (
            t for t in when if t.column in self._whole_numbers and None not in (t.above, t.up_to)
        )
        return all(t.missing or math.floor(t.up_to) > t.above for t in between)
