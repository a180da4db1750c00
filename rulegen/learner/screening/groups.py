"""Measure how much less evidence rows carry because they come in groups, such as order lines."""

from dataclasses import replace

import numpy as np

from rulegen.errors import holding_notes
from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Dataset, inputs_of
from rulegen.learner.screening.identifiers import group_id, subject_id
from rulegen.model.outcomes.base import Outcome
from rulegen.table.features import Feature

MIN_PAIRS = 30  # of rows that share a group, to measure a column's correlation


def with_groups(dataset: Dataset, discount: bool = True) -> Dataset:
    """Put the rows in the groups that the user named or, failing that, in those of a group ID.

    Folds then keep each group together. With `discount`, the outcome also gets the design effect.
    """
    name = dataset.named.group or group_id(dataset) or subject_id(dataset)
    if name is None:
        return dataset
    outcome = _with_design_effect(dataset, name) if discount else dataset.outcome
    return dataset.grouped_by(name, replace(outcome, group=name))


def _with_design_effect(dataset: Dataset, group: str) -> Outcome:
    """Return the outcome with Kish's design effect, 1 + (m - 1) * rho.

    Here m is the size of the average row's group, and rho the outcome's intraclass correlation.
    """
    sums, objective = dataset.group_sums(group), dataset.only([]).source(binned=False).objective
    rows = objective.rows(sums).astype(float)
    if not (pairs := (rows * (rows - 1)).sum()):
        return dataset.outcome
    correlation = float(np.clip(objective.agreement(sums).sum() / pairs, 0, 1))
    design_effect = 1 + correlation * float(pairs / rows.sum())
    # Rounding hides the order in which the groups were added up.
    return replace(
        dataset.outcome, design_effect=round(design_effect, 2), correlation=round(correlation, 3)
    )


def with_column_correlations(dataset: Dataset) -> Dataset:
    """Record each input's intraclass correlation, which says how well it tells groups apart."""
    outcome = dataset.outcome
    if outcome.group is None or outcome.design_effect == 1:
        return dataset
    with holding_notes():  # no rule is chosen on this sample
        table = inputs_of(dataset).sample()
    groups = np.unique(table.keys["group"], return_inverse=True)[1]
    if _pairs(groups) < MIN_PAIRS:
        return dataset
    correlations = {
        name: round(float(np.clip(_correlation(table.feature[name], groups), 0, 1)), 2)
        for name in sorted(table.feature)
    }
    return dataset.grouped_by(outcome.group, replace(outcome, column_correlations=correlations))


def _pairs(keys: Array) -> float:
    """Count the ordered pairs of rows that have the same key."""
    rows = np.unique(keys, return_counts=True)[1].astype(float)
    return float((rows * (rows - 1)).sum())


def _correlation(feature: Feature, groups: Array) -> float:
    """Return how alike a column is within groups: 1 if it is constant there, and 0 by chance."""
    codes, rows = feature.codes.astype(np.intp), len(groups)
    counts = np.bincount(codes)
    if counts.max() == rows:
        return 1.0
    if feature.column.is_ordered:  # the correlation of ranks, so that close values count as alike
        ranks = (np.cumsum(counts) - counts / 2)[codes]
        scores = (ranks - ranks.mean()) / ranks.std()
        return float((np.bincount(groups, scores) ** 2).sum() - rows) / _pairs(groups)
    by_chance = _pairs(codes) / (rows * (rows - 1))
    within_groups = _pairs(groups * len(counts) + codes) / _pairs(groups)
    return (within_groups - by_chance) / (1 - by_chance)
