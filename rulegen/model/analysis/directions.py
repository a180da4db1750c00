"""Find where rules go against a direction that their owner stated."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

from rulegen.interface import option_name
from rulegen.model.analysis.pieces import pieces
from rulegen.model.columns.column import Column
from rulegen.model.language.words import word
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Space, When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

# A row is compared with a copy that has a higher value. The copy's columns get this prefix.
RAISED = "\0"


class Reversal(NamedTuple):
    """As a column rises, a row can go from one rule to another that is on the wrong side."""

    column: str
    sign: int
    low: str  # the id of the rule at the lower value
    high: str
    how: str  # what is wrong with the second rule

    def __str__(self) -> str:
        stated = option_name(
            "increasing" if self.sign > 0 else "decreasing", placeholder=word(self.column)
        )
        step = f"as the column rises, a row can go from {self.low} to {self.high}"
        return f"{stated} does not hold: {step}, {self.how}."


def reversals(rule_set: RuleSet, figure: str = "rate") -> list[str]:
    """A sentence for each direction that is broken, by the answers or else by this figure."""
    if not (directions := rule_set.constraints.directions):
        return []
    rules = rule_set.all_rules if rule_set.task.orders_figures else ()
    levels = {rule.id: rule_set.figures(rule).get(figure) for rule in rules}
    first = (next(_reversals(rule_set, name, levels), None) for name in directions)
    return [str(reversal) for reversal in first if reversal]


def new_reversal(old: RuleSet, new: RuleSet) -> Reversal | None:
    """A reversal of answers that only the new rules have. Figures are no part of the guarantee."""
    for name in new.constraints.directions:
        before = set(_reversals(old, name, {}))
        for reversal in _reversals(new, name, {}):
            if reversal not in before:
                return reversal
    return None


def _reversals(rule_set: RuleSet, name: str, levels: Mapping[str, Any]) -> Iterator[Reversal]:
    """Search every pair of rules for a row that the first answers, and the second once raised."""
    column, sign = rule_set.column[name], rule_set.constraints.directions[name]
    # Values that depend on the same cells may change with it, in any way.
    moving = {
        name,
        *(other.name for other in rule_set.columns if column.movers & set(other.sources)),
    }
    copies = (replace(rule_set.column[key], name=RAISED + key, formula=None) for key in moving)
    space = Space([*rule_set.columns, *copies])
    answering = [piece for piece in pieces(rule_set) if not rule_set.refers(piece.rule)]
    for low, high in permutations(answering, 2):
        if not (how := _wrong_side(rule_set, low.rule, high.rule, sign, levels)):
            continue
        both = space.meet(low.box, _raised(list(high.box.values()), moving))
        unless = [*low.avoid, *(_raised(when, moving) for when in high.avoid)]
        if both is not None and any(
            _can_rise(column, box.get(name), box.get(RAISED + name))
            for box in space.outside(both, unless)
        ):
            yield Reversal(name, sign, low.rule.id, high.rule.id, how)


def _raised(when: When, names: Collection[str]) -> When:
    return [replace(t, column=RAISED + t.column) if t.column in names else t for t in when]


def _wrong_side(
    rule_set: RuleSet, low: Rule, high: Rule, sign: int, levels: Mapping[str, Any]
) -> str | None:
    """How the step from one rule to another would go against the direction, if it would."""
    outcome, before, after = rule_set.outcome, levels.get(low.id), levels.get(high.id)
    low_rank, high_rank = (rule_set.task.rank(outcome, rule.then) for rule in (low, high))
    if low_rank is None or high_rank is None:
        return None
    if sign * (high_rank - low_rank) < 0:
        return f"which answers {word(high.then)}"
    if before is not None and after is not None and sign * (after - before) < 0:
        return f"whose {outcome.HEADLINE} is {'lower' if sign > 0 else 'higher'}"
    return None


def _can_rise(column: Column, before: Condition | None, after: Condition | None) -> bool:
    """Whether a value that passes one test lies below a value that passes the other."""
    before, after = (test or Condition(column.name) for test in (before, after))
    if column.order:
        starts, ends = (
            [j for j, v in enumerate(column.order) if t.passes(v)] for t in (before, after)
        )
        return min(starts, default=math.inf) < max(ends, default=-1)
    if before.only or after.only:  # which in a column of numbers pass no value, only blanks
        return False
    return before.above is None or after.up_to is None or bool(before.above < after.up_to)
