"""The bits that a split could gain on noise, given how many ways it could have been made."""

import math

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.splits import Offers

CUT_CHARGE, GROUP_CHARGE = 1.0, 1.5  # for each doubling of the places tried
# Pruning copes with the luck of this many values, classes and columns.
VALUES, CLASSES, COLUMNS = 8, 4, 64


def luck(offers: Offers) -> Array:
    """Nodes by columns. Each further value or class can fall on the side that suits it."""
    ordered = np.array([domain.ordered for domain in offers.domains])
    places = np.where(ordered, CUT_CHARGE, GROUP_CHARGE) * np.log2(offers.tried)
    values = ~ordered * np.maximum(offers.values - VALUES, 0)
    classes = np.maximum(np.count_nonzero(offers.totals, axis=0) - CLASSES, 0)[:, None]
    # A branch for each value lets every one of them pick its own mix of classes.
    branches = 1 if offers.search.grouped else np.where(ordered, 1, offers.values - 1)
    columns = 2 * max(math.log2(len(ordered) / COLUMNS), 0)
    bits: Array = places + values + classes * branches + columns
    return bits
