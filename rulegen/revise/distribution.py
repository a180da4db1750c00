"""How a node's rows spread over one column's values, and over the branches of a split."""

import math
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array, find_column
from rulegen.model.columns.column import Column, Seen
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.ruleset import RuleSet
from rulegen.revise.branches import branches_of
from rulegen.revise.node_rows import RowsAtNode, named_node
from rulegen.revise.requests import read_split_edit
from rulegen.revise.rows import NewRows
from rulegen.revise.split_text import is_blank

MOST_BINS = 45  # round widths then give about 30
# This share of the rows at each end is gathered in the outer bins, if it lies far out.
TAIL = 0.005
SAMPLE = 20_000  # rows that the tails are found from
LARGEST_EDGE = 1e300
DAYS_IN_A_MONTH = 365.25 / 12


class Branch(NamedTuple):
    test: Condition
    training: Statistics
    holdout: Statistics | None


class Distribution(NamedTuple):
    column: Column  # with the categories of the table, which `split_text` needs
    bins: list[Branch]  # the first and last range also take the values beyond them
    blanks: Branch
    low: Any = None  # the node's extreme values, of numbers and dates
    high: Any = None


def split_branches(
    rule_set: RuleSet, training: NewRows, holdout: NewRows | None, text: str
) -> list[Branch]:
    """Return the branches that `split=text` would give, at the cost of counting one node."""
    rule_set, split = read_split_edit(rule_set, text)
    branches, _ = branches_of(rule_set, training, split)
    held: list[Statistics | None] = [None] * len(branches)
    if held_out := _held_out(rule_set, holdout, split.rule, rule_set.column[split.column]):
        held = [*held_out.divided([[test for test, _ in branches]])[0]]
    return [Branch(test, rows, held_rows) for (test, rows), held_rows in zip(branches, held)]


def distribution(
    rule_set: RuleSet, training: NewRows, holdout: NewRows | None, at: str, column_name: str
) -> Distribution:
    """Count a node's rows in about 30 round ranges of a column, or in each of its categories."""
    column = rule_set.column[find_column(column_name, list(rule_set.column), training.source)]
    name, node_rows = column.name, RowsAtNode(rule_set, training, named_node(rule_set, at, "at"))
    feature, low, high = node_rows.feature(name), None, None
    codes = feature.codes[feature.codes < len(feature.values)]
    if not column.is_ordered:
        values = column.arranged(feature.values[np.flatnonzero(np.bincount(codes))].tolist())
        tests = [Condition.among(name, [value]) for value in values]
        if column.kind == "nominal":
            seen = Seen(tuple(feature.values.tolist()), len(codes) < len(feature.codes))
            column = replace(column, seen=seen)
    elif len(codes):
        low, high = feature.values[[codes.min(), codes.max()]].tolist()
        edges = _edges(feature.values, codes)
        tests = [Condition(name, above=start, up_to=end) for start, end in pairwise(edges)]
    else:
        tests = []
    held_out = _held_out(rule_set, holdout, at, column)
    on_holdout = _counted(held_out, column, tests) if held_out else [None] * (len(tests) + 1)
    on_training = _counted(node_rows, column, tests)
    *bins, blanks = map(Branch, [*tests, is_blank(name)], on_training, on_holdout)
    return Distribution(column, bins, blanks, low, high)


def _held_out(
    rule_set: RuleSet, holdout: NewRows | None, at: str, column: Column
) -> RowsAtNode | None:
    node_rows = RowsAtNode(rule_set, holdout, named_node(rule_set, at, "at")) if holdout else None
    return node_rows if node_rows and node_rows.has(column) else None


def _counted(node_rows: RowsAtNode, column: Column, tests: list[Condition]) -> list[Statistics]:
    """Return the statistics of each bin, and last of the blanks."""
    feature, blank, elsewhere = node_rows.feature(column.name), len(tests), len(tests) + 1
    if column.is_ordered and tests:
        ends = [feature.values.searchsorted(test.up_to, "right") for test in tests[:-1]]
        sizes = np.diff([0, *ends, len(feature.values), len(feature.values) + 1])
        bin_of_code = np.repeat(np.arange(len(tests) + 1, dtype=np.uint8), sizes)
    else:
        position = {test.values[0]: j for j, test in enumerate(tests)}
        bins = (position.get(value, elsewhere) for value in feature.values.tolist())
        bin_of_code = np.array([*bins, blank])
    return node_rows.tally(bin_of_code.take(feature.codes), elsewhere + 1)[:elsewhere]


def _edges(values: Array, codes: Array) -> list[Any]:
    """Return round edges around the bulk of some rows, which are given as positions in `values`."""
    sample = np.sort(codes[:: 1 + len(codes) // SAMPLE])
    tail = int(len(sample) * TAIL)
    ends = values[[codes.min(), sample[tail], sample[-1 - tail], codes.max()]].tolist()
    if isinstance(ends[0], str):
        first, last = _bulk(*(date.fromisoformat(day).toordinal() for day in ends))
        return [day.isoformat() for day in _day_edges(int(first), int(last))]
    low, high = _bulk(*np.clip(ends, -LARGEST_EDGE, LARGEST_EDGE).tolist())
    sampled = values.take(sample)
    return _number_edges(low, high, is_whole=bool((sampled == np.floor(sampled)).all()))


def _bulk(lowest: float, low: float, high: float, highest: float) -> tuple[float, float]:
    """Return the range to draw. A tail is left out if it is over half as long as the rest."""
    reach = (high - low) / 2 or math.inf
    return lowest if low - lowest <= reach else low, highest if highest - high <= reach else high


def round_width(least: float) -> Decimal:
    """Return the smallest of 1, 2 and 5 times a power of ten that is at least so wide."""
    exponent = Decimal(least).adjusted()
    widths = (Decimal(digits).scaleb(exponent) for digits in (1, 2, 5, 10))
    return next(width for width in widths if width >= least)


def _number_edges(low: float, high: float, is_whole: bool) -> list[float]:
    finest = max(1.0 if is_whole else 1e-300, max(abs(low), abs(high)) * 1e-12)
    width = round_width(max((high - low or abs(high)) / MOST_BINS, finest))
    first, last = (math.ceil(Decimal(repr(end)) / width) for end in (low, high))
    return [float(width * multiple) for multiple in range(first - 1, last + 1)]


def _day_edges(first: int, last: int) -> list[date]:
    """Return days, Sundays or ends of months around two days, which are given as ordinals."""
    least = (last - first) / MOST_BINS
    if days := next((days for days in (1, 2, 7, 14) if days >= least), None):
        ordinals = [
            days * n for n in range(math.ceil(first / days) - 1, math.ceil(last / days) + 1)
        ]
    else:
        least /= DAYS_IN_A_MONTH
        months = next((n for n in (1, 2, 3, 6, 12) if n >= least), None)
        months = months or 12 * int(round_width(least / 12))
        start, end = (
            (day.year * 12 + day.month - 1) // months
            for day in map(date.fromordinal, (first, last))
        )
        ordinals = [_day_before_month(months * n) for n in range(start, end + 2)]
    possible = {min(max(ordinal, 1), date.max.toordinal()) for ordinal in ordinals}
    return list(map(date.fromordinal, sorted(possible)))


def _day_before_month(months: int) -> int:
    """Return the ordinal of the last day before a month, which is counted from the year 0."""
    year, month = divmod(months, 12)
    if year > date.max.year:
        return date.max.toordinal()
    return date(year, month + 1, 1).toordinal() - 1 if year else 0
