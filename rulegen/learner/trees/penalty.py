"""A multiple-comparisons penalty: the bits that the best of many splits gains on pure noise."""

import math

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.trees.candidates import SplitCandidates

THRESHOLD_PENALTY = 1.25  # bits for each doubling of the number of thresholds tried
# Up to these numbers there is no penalty, as pruning removes what chance gains.
FREE_VALUES, FREE_CLASSES, FREE_COLUMNS = 8, 4, 64
# With more columns, or more values in one, some grouping always fits by chance: only 2 are free.
WIDE, MANY_VALUES = 256, 50


def selection_penalty(candidates: SplitCandidates) -> Array:
    """Return the penalty in bits, shape (nodes, columns). Each extra value or class costs one."""
    ordered, search = candidates.ordered, candidates.search
    columns = len(ordered) + search.objective.omitted_columns
    for_thresholds = THRESHOLD_PENALTY * np.log2(candidates.tried)
    is_modest = (candidates.values <= MANY_VALUES) & (columns <= WIDE)
    free_values = np.where(is_modest, FREE_VALUES, 2)
    for_values = np.where(ordered, 0, np.maximum(candidates.filled_bins - free_values, 0))
    classes = search.objective.distinct_outcomes(candidates.totals)
    for_classes = np.maximum(classes - FREE_CLASSES, 0)[:, None]
    if not search.two_groups:  # a branch for each value lets each pick its own mix of classes
        for_classes = for_classes * np.where(ordered, 1, candidates.filled_bins - 1)
    for_columns = 2 * max(math.log2(columns / FREE_COLUMNS), 0)
    bits: Array = for_thresholds + for_values + for_classes + for_columns
    return bits
