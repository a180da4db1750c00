"""Bin the columns for alerts: cut numbers and dates at round values, and pool rare categories.

Every threshold that the search finds is then round already, and each column has few bins.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import just_below, rounder, threshold
from rulegen.table.features import LARGEST, Feature

# One cut is sought between each two of these quantiles. They are densest in the tails.
QUANTILES = 1 / (1 + np.exp(-np.linspace(-7.5, 7.5, 121)))
MOST_VALUES, FEWEST_ROWS = 100, 10  # of the values that a rule may name
OTHERS = "\0"


def binned_feature(feature: Feature, is_case: Array, tests: Sequence[Condition]) -> Feature:
    """Bin a feature so that no bin straddles one of `tests`. An ordered bin holds its top value."""
    column, values = feature.column, feature.values
    rows = np.bincount(feature.codes, minlength=len(values) + 1)[:-1]
    if column.order or column.kind == "boolean":
        kept = list(column.order or (False, True))
    elif column.is_ordered:
        bounds = {end for test in tests for end in (test.above, test.up_to) if end is not None}
        top = LARGEST if column.kind == "numeric" else "9999-12-31"
        kept = sorted({*bounds, *_cuts(feature, rows), top})
    else:
        cases = np.bincount(feature.codes, is_case, len(values) + 1)[:-1]
        commonest = np.argsort(-cases, kind="stable")[:MOST_VALUES]
        named = {value for test in tests for value in test.values}
        kept = [*sorted({*values[commonest[rows[commonest] >= FEWEST_ROWS]], *named}), OTHERS]
    bins = np.array(kept, dtype=values.dtype)
    if column.is_ordered:
        place = bins.searchsorted(values)
    else:
        known = {value: j for j, value in enumerate(kept)}
        pooled = len(kept) - 1 if kept[-1] == OTHERS else len(kept)
        place = np.array([known.get(value, pooled) for value in values.tolist()])
    return Feature(column, bins, np.append(place, len(kept)).astype(np.uint32)[feature.codes])


def _cuts(feature: Feature, rows: Array) -> list[Any]:
    column, values = feature.column, feature.values.tolist()
    if not values or (column.formula and column.formula.key == "hour"):
        return [just_below(hour + 1) for hour in values[:-1]]
    whole = column.kind == "numeric" and all(value == math.floor(value) for value in values)
    places = np.unique([0, *np.cumsum(rows).searchsorted(QUANTILES * rows.sum()), len(values) - 1])
    return [_roundest(values[j], values[k], whole) for j, k in pairwise(places)]


def _roundest(low: Any, high: Any, whole: bool) -> Any:
    middle = threshold(low, high)
    usual = float(math.floor(middle)) if whole else middle
    return next((cut for _, cut in rounder(middle, whole) if low <= cut < high), usual)


def condition_of(feature: Feature, passing: Array) -> Condition:
    """Return the condition that passes these bins, of which the last is for missing values."""
    column, values, missing = feature.column, feature.values, bool(passing[-1])
    inside = np.flatnonzero(passing[:-1])
    if not column.is_ordered:
        if len(values) and values[-1] == OTHERS and passing[-2]:
            return Condition(column.name, tuple(values[~passing[:-1]].tolist()), missing=missing)
        return Condition.among(column.name, values[inside].tolist(), missing)
    if not len(inside):
        return Condition.among(column.name, (), missing)
    ends = [None, *values.tolist()[:-1], None]
    return Condition(
        column.name, above=ends[inside[0]], up_to=ends[inside[-1] + 1], missing=missing
    )
