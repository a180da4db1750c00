"""The bits that a split could gain on noise, given how many ways it could have been made."""

import math

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.trees.candidates import SplitCandidates

PLACE_CHARGE = 1.25  # bits for each doubling of the places tried
# Pruning copes with what chance gains on this many values, classes and columns.
FREE_VALUES, FREE_CLASSES, FREE_COLUMNS = 8, 4, 64
# Among more columns, or more values of one, some few always have a lucky grouping.
WIDE, MANY_VALUES = 256, 50


def selection_penalty(candidates: SplitCandidates) -> Array:
    """(nodes, columns). Each further value or class can fall on the side that suits it."""
    ordered, search = candidates.ordered, candidates.search
    for_places = PLACE_CHARGE * np.log2(candidates.tried)
    free_values = np.where(
        (candidates.values <= MANY_VALUES) & (len(ordered) <= WIDE), FREE_VALUES, 2
    )
    for_values = np.where(ordered, 0, np.maximum(candidates.filled_bins - free_values, 0))
    classes = search.objective.variety(candidates.totals)
    for_classes = np.maximum(classes - FREE_CLASSES, 0)[:, None]
    if not search.two_groups:  # a branch for each value lets each pick its own mix of classes
        for_classes = for_classes * np.where(ordered, 1, candidates.filled_bins - 1)
    for_columns = 2 * max(math.log2(len(ordered) / FREE_COLUMNS), 0)
    bits: Array = for_places + for_values + for_classes + for_columns
    return bits
