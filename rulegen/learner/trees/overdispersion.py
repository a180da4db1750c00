"""Estimate how far each column's gains are inflated because its rows are not independent.

Rows of one day share shocks such as a storm or an outage, so a cut of the date must stand out
from how neighbouring weeks differ anyway. The median difference is robust to a few real changes,
and shows no overdispersion in a column such as a birth date.
"""

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import HistogramSource, ValueCounts, ValueQuery
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.information import degrees_of_freedom
from rulegen.model.columns.terms import Day
from rulegen.model.outcomes.significance import binomial_test

MIN_PERIODS, MIN_ROWS = 8, 30  # for an estimate: periods, and rows in each
SIGNIFICANCE = 0.05  # of the sign test for overdispersion


def overdispersion(source: HistogramSource) -> Array:
    """Return the factor, at least 1, by which dates or groups inflate each column's gains."""
    objective = source.objective
    of_groups = [objective.outcome.design_effect_of(bins.column.name) for bins in source.bins]
    factors: Array = np.maximum(
        date_overdispersion(source), np.array(of_groups) / objective.design_effect
    )
    return factors


def date_overdispersion(source: HistogramSource) -> Array:
    """Return the factor, at least 1, by which shocks inflate the gains of each date."""
    root, factors = GrowingNode(None, None, source.objective.whole), np.ones(len(source.bins))
    dates = [j for j, bins in enumerate(source.bins) if bins.column.kind == "date" and len(bins)]
    by_date = source.value_counts([ValueQuery(root, source.bins[j].column.name) for j in dates])
    factors[dates] = [_dispersion(counts, source.objective) for counts in by_date]
    return factors


def _dispersion(counts: ValueCounts, objective: Objective) -> float:
    """Compare the median gain from splitting adjacent periods with that of independent rows."""
    days = np.array([Day.of(value).number for value in counts.values if value])
    for length in (7, 1):  # whole weeks, in which weekdays cancel out, if there are enough
        sums = _pooled_periods(days // length, counts.sums[:, : len(days)], objective)
        if sums.shape[1] >= MIN_PERIODS:
            earlier, later = sums[:, :-1], sums[:, 1:]
            both = objective.impurity(earlier + later)
            gains = both - objective.impurity(earlier) - objective.impurity(later)
            bits, degrees = gains / objective.bit(objective.whole), degrees_of_freedom(objective)
            # The median of chi-squared, by Wilson and Hilferty, in bits.
            null_median = degrees * (1 - 2 / 9 / degrees) ** 3 / (2 * np.log(2))
            is_clear = binomial_test(np.sum(bits > null_median), len(bits), 0.5) < SIGNIFICANCE
            return max(round(float(np.median(bits) / null_median), 6), 1.0) if is_clear else 1.0
    return 1.0


def _pooled_periods(period: Array, sums: Array, objective: Objective) -> Array:
    """Merge consecutive periods until each has enough rows, and return their sums."""
    ends = np.flatnonzero(np.diff(period, append=-1))
    running = np.cumsum(sums, axis=1)[:, ends]
    kept = [np.zeros(len(sums), dtype=sums.dtype)]
    for so_far in running.T:
        if objective.rows(so_far - kept[-1]) >= MIN_ROWS:
            kept.append(so_far)
    return np.diff(np.array(kept).T, axis=1)
