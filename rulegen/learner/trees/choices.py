"""The best two-way split that each column offers one node, for a person to choose from."""

import math
from collections.abc import Collection
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.auto import default_search
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.learner.trees.splits import BinnedCut
from rulegen.model.predicates.conditions import Condition
from rulegen.options import LearnOptions

# The test is liberal on few rows. At this level, at most about 1 in 20 columns of noise pass.
SIGNIFICANCE = 0.025


class Choice(NamedTuple):
    column: str
    beyond_chance: bool
    tests: list[Condition]  # of its branches


def choices_at(
    node: GrowingNode,
    source: HistogramSource,
    options: LearnOptions,
    whole_numbers: Collection[str],
    only: str | None = None,
) -> list[Choice]:
    """Return each column's best split of a node, or that of `only` one, with rounded thresholds."""
    if not source.bins:
        return []
    objective = source.objective
    search = replace(default_search(objective, options), constraints=source.constraints)
    [histograms] = source.histograms([node])
    candidates = SplitCandidates(histograms, source.bins, search)
    choices = []
    for j in np.flatnonzero(np.isfinite(candidates.gain[0])).tolist():
        name = source.bins[j].column.name
        if only not in (None, name):
            continue
        split, copy = candidates.split(0, j), replace(node, splits=[])
        if isinstance(split, BinnedCut):
            split = split.refined(source.value_counts([split.query])[0])
        copy.add(split)
        round_thresholds(
            copy,
            source,
            whole_numbers,
            options.min_leaf or max(objective.min_rows, objective.handful),
        )
        tests = [child.test for child in copy.children if child.test]
        choices.append(Choice(name, _is_beyond_chance(candidates, j, len(tests)), tests))
    return choices


def _is_beyond_chance(candidates: SplitCandidates, column: int, branches: int) -> bool:
    """Run a likelihood-ratio test of a column's best split, allowing for all that were tried."""
    statistic = 2 * math.log(2) * candidates.gain[0, column] / candidates.bit[0]
    outcomes = int(candidates.search.objective.distinct_outcomes(candidates.totals)[0])
    degrees, values = max(outcomes - 1, 1), int(candidates.filled_bins[0, column])
    # No split gains more than a branch for each value would, so that test is always safe.
    critical = _critical_value(degrees * (values - 1), SIGNIFICANCE)
    if candidates.ordered[column]:  # Bonferroni's correction is the milder one for many cuts
        level = SIGNIFICANCE / candidates.tried[0, column]
        critical = min(critical, _critical_value(degrees * (branches - 1), level))
    return bool(statistic > critical)


def _critical_value(degrees: int, level: float) -> float:
    """Return what chi-squared exceeds with this chance, by Wilson and Hilferty's approximation."""
    variance = 2 / (9 * degrees)
    return degrees * (1 - variance - NormalDist().inv_cdf(level) * math.sqrt(variance)) ** 3
