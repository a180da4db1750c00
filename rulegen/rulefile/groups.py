"""The groups that the training rows came in, as a rule file records them."""

from dataclasses import replace
from typing import Any

from rulegen.model.outcomes.base import Outcome
from rulegen.rulefile.items import Item

LARGEST_EFFECT = 1e12  # no table has more rows


def write_groups(outcome: Outcome) -> dict[str, Any]:
    if outcome.group is None:
        return {}
    return {"groups": {"column": outcome.group, "design_effect": outcome.design_effect}}


def with_saved_groups(outcome: Outcome, top: Item) -> Outcome:
    """Give the outcome the file's group column and design effect, if it has them."""
    if "groups" not in top.value:
        return outcome
    groups = top.get("groups")
    column, effect = groups.get("column").of(str), groups.get("design_effect")
    if type(effect.value) not in (int, float) or not 1 <= effect.value <= LARGEST_EFFECT:
        effect.fail("expected a number of rows, at least 1.")
    return replace(outcome, group=column, design_effect=effect.value)
