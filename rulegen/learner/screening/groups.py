"""Measure how much less evidence rows carry because they come in groups, such as order lines."""

import numpy as np

from rulegen.learner.data.dataset import Dataset
from rulegen.learner.screening.identifiers import group_id


def with_groups(dataset: Dataset, discount: bool = True) -> Dataset:
    """Put the rows in the groups that the user named or, failing that, in those of a group ID.

    Folds then keep each group together. With `discount`, the outcome also gets the design effect.
    """
    name = dataset.named.group or group_id(dataset)
    if name is None:
        return dataset
    return dataset.grouped_by(name, design_effect(dataset, name) if discount else 1.0)


def design_effect(dataset: Dataset, group: str) -> float:
    """Return how many rows tell as much as one independent row, by Kish's 1 + (m - 1) * rho.

    Here m is the size of the average row's group, and rho the outcome's intraclass correlation.
    """
    sums, objective = dataset.group_sums(group), dataset.only([]).source(binned=False).objective
    rows = objective.rows(sums).astype(float)
    if np.count_nonzero(rows) < 2:
        return 1.0
    largest = (rows**2).sum() / rows.sum()
    estimate = 1 + objective.agreement(sums).sum() / rows.sum()
    # Rounding hides the order in which the groups were added up.
    return round(float(np.clip(estimate, 1, largest)), 2)
