"""The best two-way split that each column offers one node, for a person to choose from."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learner.data.histograms import HistogramSource
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.auto import default_search
from rulegen.learner.trees.candidates import SplitCandidates
from rulegen.learner.trees.penalty import selection_penalty
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.learner.trees.splits import BinnedCut
from rulegen.model.predicates.conditions import Condition
from rulegen.options import LearnOptions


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
    net_gain = candidates.gain / candidates.bit[:, None] - selection_penalty(candidates)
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
        choices.append(Choice(name, bool(net_gain[0, j] > 1), tests))
    return choices
