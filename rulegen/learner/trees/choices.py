"""The best two-way split that each column offers one node, for a person to choose from."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode, Split
from rulegen.learner.trees.auto import default_search
from rulegen.learner.trees.candidates import SplitCandidates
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
    node: GrowingNode,
    source: HistogramSource,
    options: LearnOptions,
    whole_numbers: Collection[str],
) -> list[Choice]:
    """Return each column's best split of a node, with rounded thresholds, highest gain first."""
    objective = source.objective
    search = replace(default_search(objective, options), constraints=source.constraints)
    [histograms] = source.histograms([node])
    candidates = SplitCandidates(histograms, source.bins, search)
    net_gain = candidates.gain / candidates.bit[:, None] - selection_penalty(candidates)
    choices = []
    before = float(objective.impurity(node.sums))
    for j in np.flatnonzero(np.isfinite(candidates.gain[0])).tolist():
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
        after = sum(float(objective.impurity(child.sums)) for child in copy.children)
        branches = [(child.test, child.sums) for child in copy.children if child.test]
        gain = max(before - after, 0) / (before or 1)
        name = source.bins[j].column.name
        choices.append(Choice(name, gain, bool(net_gain[0, j] > 1), branches))
    return sorted(choices, key=lambda choice: (-round(choice.gain, 9), choice.column))
