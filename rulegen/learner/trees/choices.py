"""The best two-way split that each column offers one node, for a person to choose from."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, Split
from rulegen.learner.trees.auto import HANDFUL
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.cuts import SplitSearch
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.learner.trees.splits import BinnedCut
from rulegen.options import LearnOptions


class Choice(NamedTuple):
    column: str
    gain: float  # a share of the node's impurity
    beyond_chance: bool
    branches: Split


def choices_at(
    node: GrowingNode, source: HistogramSource, options: LearnOptions, whole: Collection[str]
) -> list[Choice]:
    """Best first."""
    objective = source.objective
    rows = options.min_leaf or objective.min_rows
    search = SplitSearch(objective, objective.impurity, True, min_rows=rows, min_branch_rows=rows)
    [histograms] = source.histograms([node])
    offers = SplitCandidates(
        histograms, source.bins, replace(search, constraints=source.constraints)
    )
    net_gain, found = offers.gain / offers.bit[:, None] - selection_penalty(offers), []
    before = float(objective.impurity(node.sums))
    for j in np.flatnonzero(np.isfinite(offers.gain[0])).tolist():
        split, copy = offers.split(0, j), replace(node, splits=[])
        if isinstance(split, BinnedCut):
            split = split.refined(source.value_counts([split.query])[0])
        copy.add(split)
        round_thresholds(copy, source, whole, options.min_leaf or max(rows, HANDFUL))
        after = sum(float(objective.impurity(child.sums)) for child in copy.children)
        branches = [(child.test, child.sums) for child in copy.children if child.test]
        gain = max(before - after, 0) / (before or 1)
        found.append(Choice(source.bins[j].column.name, gain, bool(net_gain[0, j] > 1), branches))
    return sorted(found, key=lambda own: (-round(own.gain, 9), own.column))
