"""Find where rules go against a direction that their owner stated."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.pieces import pieces
from rulegen.model.regions import Space, When
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.words import word

RAISED = "\0raised"  # the column once more, with the higher value


def reversals(rule_set: RuleSet, by_mean: bool = False) -> Iterator[str]:
    """A sentence for each direction that some row breaks: by its answer or rate, or its mean."""
    parts = pieces(rule_set) if rule_set.constraints.directions else []
    if rule_set.unknown is not None:  # which is no rate or quantity
        parts = [
            part
            for part in parts
            if not part.rule.is_fallback or (rule_set.ends_in_default and not part.rule.when)
        ]
    figure = "mean" if by_mean and not rule_set.outcome.classes else "rate"
    levels = {r.id: v for r, _, _, _ in parts if (v := rule_set.figures(r).get(figure)) is not None}
    for name, sign in rule_set.constraints.directions.items():
        column = rule_set.column[name]
        space = Space([*rule_set.columns, replace(column, name=RAISED)])
        for (low, box, avoid, _), (high, high_box, high_avoid, _) in permutations(parts, 2):
            if not (how := _against(rule_set, low, high, sign, levels)):
                continue
            both = space.meet(box, _raised(list(high_box.values()), name))
            unless = [*avoid, *(_raised(when, name) for when in high_avoid)]
            if both is not None and any(
                _can_rise(column, part.get(name), part.get(RAISED))
                for part in space.outside(both, unless)
            ):
                flag = "--increasing" if sign > 0 else "--decreasing"
                move = f"as it rises a row can go from {low.id} to {high.id}"
                yield f"{flag} {word(name)} does not hold: {move}, {how}."
                break


def _raised(when: When, name: str) -> When:
    return [replace(test, column=RAISED) if test.column == name else test for test in when]


def _against(
    rule_set: RuleSet, low: Rule, high: Rule, sign: int, levels: dict[str, float]
) -> str | None:
    outcome, way = rule_set.outcome, "lower" if sign > 0 else "higher"
    if low.id in levels and high.id in levels and sign * (levels[high.id] - levels[low.id]) < 0:
        return f"whose {outcome.HEADLINE} is {way}"
    if sign * (outcome.rank(high.then) - outcome.rank(low.then)) < 0:
        return f"which answers {word(high.then)}"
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
