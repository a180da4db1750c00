"""Find where rules go against a direction that their owner stated."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

from rulegen.model.analysis.pieces import pieces
from rulegen.model.columns.column import Column
from rulegen.model.language.words import word
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Space, When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

RAISED = "\0"  # starts the name of a column once more, with the higher value


class Reversal(NamedTuple):
    """As a column rises, a row can go from one rule to another that is on the wrong side."""

    column: str
    sign: int
    low: str
    high: str
    how: str

    def __str__(self) -> str:
        flag = "--increasing" if self.sign > 0 else "--decreasing"
        move = f"as it rises a row can go from {self.low} to {self.high}"
        return f"{flag} {word(self.column)} does not hold: {move}, {self.how}."


def reversals(rule_set: RuleSet, figure: str = "rate") -> list[str]:
    """A sentence for each direction that is broken, by the answers or else by this figure."""
    if not rule_set.constraints.directions:
        return []
    rules = rule_set.all_rules if rule_set.task.orders_figures else ()
    levels = {rule.id: rule_set.figures(rule).get(figure) for rule in rules}
    first = (
        next(_reversals(rule_set, name, levels), None) for name in rule_set.constraints.directions
    )
    return [str(reversal) for reversal in first if reversal]


def new_reversal(old: RuleSet, new: RuleSet) -> Reversal | None:
    """Of the answers, which are what a direction guarantees. Figures move with every count."""
    for name in new.constraints.directions:
        before = set(_reversals(old, name, {}))
        for reversal in _reversals(new, name, {}):
            if reversal not in before:
                return reversal
    return None


def _reversals(rule_set: RuleSet, name: str, levels: Mapping[str, Any]) -> Iterator[Reversal]:
    column, sign = rule_set.column[name], rule_set.constraints.directions[name]
    # What is tied to it may change in any way.
    moving = {name, *(own.name for own in rule_set.columns if column.movers & set(own.sources))}
    copies = (replace(rule_set.column[own], name=RAISED + own) for own in moving)
    space = Space([*rule_set.columns, *(replace(own, formula=None) for own in copies)])
    parts = [part for part in pieces(rule_set) if not rule_set.refers(part.rule)]
    for (low, box, avoid, _), (high, high_box, high_avoid, _) in permutations(parts, 2):
        if not (how := _against(rule_set, low, high, sign, levels)):
            continue
        both = space.meet(box, _raised(list(high_box.values()), moving))
        unless = [*avoid, *(_raised(when, moving) for when in high_avoid)]
        if both is not None and any(
            _can_rise(column, part.get(name), part.get(RAISED + name))
            for part in space.outside(both, unless)
        ):
            yield Reversal(name, sign, low.id, high.id, how)


def _raised(when: When, names: Collection[str]) -> When:
    return [replace(t, column=RAISED + t.column) if t.column in names else t for t in when]


def _against(
    rule_set: RuleSet, low: Rule, high: Rule, sign: int, levels: Mapping[str, Any]
) -> str | None:
    outcome, ends = rule_set.outcome, (levels.get(low.id), levels.get(high.id))
    if outcome.classes and not {low.then, high.then} <= set(outcome.classes):
        return None  # a referral is neither high nor low
    if sign * (outcome.rank(high.then) - outcome.rank(low.then)) < 0:
        return f"which answers {word(high.then)}"
    if ends[0] is not None and ends[1] is not None and sign * (ends[1] - ends[0]) < 0:
        return f"whose {outcome.HEADLINE} is {'lower' if sign > 0 else 'higher'}"
    return None


def _can_rise(column: Column, before: Condition | None, after: Condition | None) -> bool:
    """Whether a value that passes one test lies below a value that passes the other."""
    before, after = (test or Condition(column.name) for test in (before, after))
    if column.order:
        lowest, highest = (
            [j for j, v in enumerate(column.order) if t.passes(v)] for t in (before, after)
        )
        return min(lowest, default=math.inf) < max(highest, default=-1)
    ends: tuple[Any, Any] = before.above, after.up_to
    return not (before.only or after.only) and (None in ends or bool(ends[0] < ends[1]))
