"""A table whose numbers and dates are cut only at round places, and whose rare values are pooled.

So every threshold that a search finds is round already, and each column has few cells.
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

# The shares of the rows between which a cut is sought: close together at both ends.
PLACES = 1 / (1 + np.exp(-np.linspace(-7.5, 7.5, 121)))
MOST_VALUES, FEWEST_ROWS = 100, 10  # of the values that a rule may name
OTHERS = "\0"


def coarse(feature: Feature, is_case: Array, tests: Sequence[Condition]) -> Feature:
    """Each value of a number or date is the top of its cell. No cell straddles one of `tests`."""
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
        common = (
            j for j in np.argsort(-cases, kind="stable")[:MOST_VALUES] if rows[j] >= FEWEST_ROWS
        )
        kept = [*sorted({*values[list(common)], *(own for t in tests for own in t.values)}), OTHERS]
    cells = np.array(kept, dtype=values.dtype)
    if column.is_ordered:
        place = cells.searchsorted(values)
    else:
        known = {own: j for j, own in enumerate(kept)}
        place = np.array(
            [known.get(own, len(kept) - (kept[-1] == OTHERS)) for own in values.tolist()]
        )
    return Feature(column, cells, np.append(place, len(kept)).astype(np.uint32)[feature.codes])


def _cuts(feature: Feature, rows: Array) -> list[Any]:
    column, values = feature.column, feature.values.tolist()
    if not values or (column.formula and column.formula.key == "hour"):
        return [just_below(hour + 1) for hour in values[:-1]]
    whole = column.kind == "numeric" and all(own == math.floor(own) for own in values)
    places = np.unique([0, *np.cumsum(rows).searchsorted(PLACES * rows.sum()), len(values) - 1])
    return [_roundest(values[j], values[k], whole) for j, k in pairwise(places)]


def _roundest(low: Any, high: Any, whole: bool) -> Any:
    middle = threshold(low, high)
    usual = float(math.floor(middle)) if whole else middle
    return next((cut for _, cut in rounder(middle, whole) if low <= cut < high), usual)


def condition_of(feature: Feature, passing: Array) -> Condition:
    """That passes these of its cells, the missing rows' last. Of numbers, they are a run."""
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
