"""How far some rows stand out from a table, in bits."""

import math

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import Objective

# The best of n tries gains log2(n) bits and this many more in one table of twenty, by chance.
BITS_BY_CHANCE = 2.5


def degrees_of_freedom(objective: Objective) -> int:
    """Return the degrees of freedom of a two-way split."""
    return max(int(objective.distinct_outcomes(objective.whole)) - 1, 1)


def gain_in_bits(parts: Array, whole: Array, objective: Objective) -> Array:
    """Return the gain in bits from splitting off each part, less a penalty for extra classes."""
    rest = whole[:, None] - parts
    gain = objective.impurity(whole) - objective.impurity(parts) - objective.impurity(rest)
    bits: Array = gain / objective.bit(whole) - 1.5 * (degrees_of_freedom(objective) - 1)
    return np.maximum(bits, 0)


def overdispersion_between(groups: Array, objective: Objective) -> float:
    """Return the groups' overdispersion: their gain over that expected by chance, at least 1."""
    whole = groups.sum(axis=1)
    gain = (objective.impurity(whole) - objective.impurity(groups).sum()) / objective.bit(whole)
    by_chance = (groups.shape[1] - 1) * degrees_of_freedom(objective) / (2 * math.log(2))
    return max(float(gain) / max(by_chance, 1), 1.0)
