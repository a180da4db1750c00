"""The groups that the training rows came in, as a rule file records them."""

from dataclasses import replace
from typing import Any

from rulegen.model.outcomes.base import Outcome
from rulegen.rulefile.items import Item

LARGEST_EFFECT = 10**12  # no table has more rows


def write_groups(outcome: Outcome) -> dict[str, Any]:
    if outcome.group is None:
        return {}
    groups = {
        "column": outcome.group,
        "design_effect": outcome.design_effect,
        "correlation": outcome.correlation,
        "column_correlations": dict(outcome.column_correlations),
    }
    return {"groups": groups}


def with_saved_groups(outcome: Outcome, top: Item) -> Outcome:
    """Give the outcome the file's group column and design effect, if it has them."""
    if "groups" not in top.value:
        return outcome
    groups = top.get("groups")
    by_column = groups.get("column_correlations", {})
    return replace(
        outcome,
        group=groups.get("column").of(str),
        design_effect=_number(groups.get("design_effect"), 1, LARGEST_EFFECT),
        correlation=_number(groups.get("correlation", 1), 0, 1),
        column_correlations={
            name: _number(by_column.get(name), 0, 1) for name in by_column.of(dict)
        },
    )


def _number(item: Item, low: int, high: int) -> float:
    if type(item.value) not in (int, float) or not low <= item.value <= high:
        item.fail(f"expected a number from {low} to {high:,}.")
    return float(item.value)
