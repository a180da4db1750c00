"""How far some rows stand out from a table, in bits."""

import math

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import Objective

# The best of n tries gains log2(n) bits and this many more in one table of twenty, by chance.
BITS_BY_CHANCE = 2.5


def freedom(objective: Objective) -> int:
    return max(int(objective.variety(objective.whole)) - 1, 1)


def bits_for(parts: Array, whole: Array, objective: Objective) -> Array:
    """What each part gains against the rest of the whole, less what further classes would."""
    rest = whole[:, None] - parts
    gain = objective.impurity(whole) - objective.impurity(parts) - objective.impurity(rest)
    bits: Array = gain / objective.bit(whole) - 1.5 * (freedom(objective) - 1)
    return np.maximum(bits, 0)


def spread_between(groups: Array, objective: Objective) -> float:
    """How many times more these groups differ than their rows would make them: 1 at least."""
    whole = groups.sum(axis=1)
    gain = (objective.impurity(whole) - objective.impurity(groups).sum()) / objective.bit(whole)
    by_chance = (groups.shape[1] - 1) * freedom(objective) / (2 * math.log(2))
    return max(float(gain) / max(by_chance, 1), 1.0)
