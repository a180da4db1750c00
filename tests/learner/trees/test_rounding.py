import math

import pytest
from helpers import table_of

from rulegen.learner.data.memory import MemoryHistograms
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.trees.rounding import round_thresholds
from rulegen.model.predicates.conditions import Condition


@pytest.mark.parametrize(
    ("side", "bounds", "rounded"),
    [
        (0, (-math.inf, math.inf), True),
        (0, (-math.inf, 0.2), False),
        (1, (0.39832, math.inf), False),
    ],
)
def test_rounding_keeps_within_the_bounds_of_a_direction(side, bounds, rounded):
    """A cut at 40 raises one side's rate from 0.2, and lowers the other's from 0.39833."""
    bad = {x: 2 if x < 40 else 4 for x in range(100)} | {41: 3}
    rows = [{"x": x, "y": "bad" if j < bad[x] else "good"} for x in bad for j in range(10)]
    source = MemoryHistograms(table_of(rows, positive="bad"))
    root = GrowingNode(None, None, source.objective.whole)
    children = root.add([(Condition("x", up_to=39.5), None), (Condition("x", above=39.5), None)])
    for child, sums in zip(children, source.sums(children)):
        child.sums = sums
    children[side].bounds = bounds
    round_thresholds(root, source, {"x"}, 5)
    assert children[0].test.up_to == (40 if rounded else 39)
