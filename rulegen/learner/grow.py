"""The one grower. It works a level at a time, and never touches a row."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rulegen.data.raw import Array
from rulegen.errors import progress
from rulegen.learner.counter import Branch, Counter, Tally
from rulegen.learner.splits import Offers, Rough

Choice = tuple[Offers, int, int]  # a node and a column of those offers
# Given several choices for one node, the grower follows them all and pruning keeps the best.
Chooser = Callable[[Tally], Iterable[Choice]]


def grow(
    counter: Counter,
    choose: Chooser,
    max_depth: int | None,
    roots: Sequence[Branch] = (),
) -> Branch:
    """Grow from `roots` or the whole table, and return the first root."""
    roots = roots or [Branch(None, None, counter.totals)]
    level = list(roots) if counter.domains else []
    while level := [
        node for node in level if node.depth != max_depth and np.count_nonzero(node.counts) > 1
    ]:
        progress(f"learning: depth {level[0].depth + 1}, {len(level):,} open nodes")
        splits = [
            (tally.nodes[node], offers.split(node, column))
            for tally in counter.count(level)
            for offers, node, column in choose(tally)
        ]
        answers = iter(
            counter.exact([split.ask for _, split in splits if isinstance(split, Rough)])
        )
        level = [
            child
            for node, split in splits
            for child in node.add(
                split.refined(next(answers)) if isinstance(split, Rough) else split
            )
        ]
    return roots[0]


def first_best(scores: Array, tolerance: float = 1e-9) -> Array:
    """For each node, the earliest column within `tolerance` of the best."""
    best: Array = (scores >= scores.max(axis=1, keepdims=True) - tolerance).argmax(axis=1)
    return best


def chosen(offers: Offers, scores: Array, tolerance: float = 1e-9) -> list[Choice]:
    """The best column of each node, where one has a score above -inf."""
    columns = first_best(scores, tolerance).tolist()
    nodes = np.flatnonzero(scores.max(axis=1) > -np.inf).tolist()
    return [(offers, node, columns[node]) for node in nodes]
