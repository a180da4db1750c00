"""Rows of one day often share its luck: a storm, an outage. They tell less than their number says.

A cut of the date must then stand out from how neighbouring weeks differ anyway. The median
difference is not moved by a few real changes, and weeks of birth dates hardly differ at all.
"""

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import freedom
from rulegen.model.columns.terms import Day
from rulegen.model.outcomes.significance import binomial_test

STRETCHES, ROWS = 8, 30  # the fewest that show anything: stretches of time, and rows in each
CHANCE = 0.05  # of seeing luck where there is none, or too little of it


def luck_of_days(source: HistogramSource) -> Array:
    """For each column: how many times more than its rows would, chance gains by cutting it."""
    root, luck = GrowingNode(None, None, source.objective.whole), np.ones(len(source.bins))
    dates = [j for j, bins in enumerate(source.bins) if bins.column.kind == "date" and len(bins)]
    found = source.value_counts([ValueQuery(root, source.bins[j].column.name) for j in dates])
    luck[dates] = [_luck(counts, source.objective) for counts in found]
    return luck


def _luck(counts: ValueCounts, objective: Objective) -> float:
    days = np.array([Day.of(value).number for value in counts.values if value])
    for length in (7, 1):  # whole weeks, in which weekdays cancel out, if there are enough
        sums = _stretches(days // length, counts.sums[:, : len(days)], objective)
        if sums.shape[1] >= STRETCHES:
            earlier, later = sums[:, :-1], sums[:, 1:]
            both = objective.impurity(earlier + later)
            bits = (both - objective.impurity(earlier) - objective.impurity(later)) / objective.bit(
                objective.whole
            )
            # The median of chi-squared, by Wilson and Hilferty, in bits.
            usual = freedom(objective) * (1 - 2 / 9 / freedom(objective)) ** 3 / (2 * np.log(2))
            is_clear = binomial_test(np.sum(bits > usual), len(bits), 0.5) < CHANCE
            return max(round(float(np.median(bits) / usual), 6), 1.0) if is_clear else 1.0
    return 1.0


def _stretches(period: Array, sums: Array, objective: Objective) -> Array:
    """The sums of runs of whole periods that each have enough rows."""
    ends = np.flatnonzero(np.diff(period, append=-1))
    running = np.cumsum(sums, axis=1)[:, ends]
    kept = [np.zeros(len(sums), dtype=sums.dtype)]
    for own in running.T:
        if objective.rows(own - kept[-1]) >= ROWS:
            kept.append(own)
    return np.diff(np.array(kept).T, axis=1)
